package dev.gputopo.core.capture.nvidiasmi;

import dev.gputopo.core.capture.builder.GpuBuilder;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.capture.paste.Tokenizer;
import dev.gputopo.core.capture.paste.Tokenizer.Word;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** What one {@code nvidia-smi topo -m} matrix and its NIC legend say. */
record TopoMatrix(
    List<Gpu> gpus, List<Nic> nics, PairTable<Integer> links, PairTable<PciePath> paths) {

  /** The general legend comes first, and is about 100 words long. */
  private static final int MAX_WORDS_BEFORE_NIC_LEGEND = 400;

  static TopoMatrix of(Tokenizer paste, Matrix matrix) {
    Map<String, String> names = nicLegend(paste, matrix);
    var nics = new ArrayList<Nic>();
    for (int device = matrix.gpuCount(); device < matrix.rows().size(); device++) {
      String column = matrix.header().devices().get(device);
      List<PciePath> paths =
          matrix.rows().get(device).cells().stream()
              .limit(matrix.gpuCount())
              .map(MatrixCells::path)
              .toList();
      nics.add(Nic.of(names.getOrDefault(column, column), paths, List.of()));
    }
    return new TopoMatrix(
        IntStream.range(0, matrix.gpuCount()).mapToObj(index -> gpu(matrix, index)).toList(),
        List.copyOf(nics),
        matrix.gpuPairs(MatrixCells::links),
        matrix.gpuPairs(MatrixCells::path));
  }

  TopologyBuilder toBuilder() {
    var machine = new TopologyBuilder(Vendor.NVIDIA, gpus.size());
    for (GpuBuilder gpu : machine.gpus) {
      gpu.cpuAffinity = gpus.get(gpu.index).cpuAffinity();
      gpu.numaNode = gpus.get(gpu.index).numaNode();
    }
    machine.nics.addAll(nics);
    machine.links = links;
    machine.paths = paths;
    machine.warnings.addAll(unevenLinks());
    return machine;
  }

  /**
   * Warns of uneven link counts. They are not a fault, because a node may mix two kinds of card or
   * bridge.
   */
  private List<String> unevenLinks() {
    if (!LinkGraph.of(PairTable.of(links.size(), pair -> links.get(pair) > 0))
        .everyIslandIsAMesh()) {
      return List.of();
    }
    int most = links.pairs().mapToInt(links::get).max().orElse(0);
    List<String> fewer =
        links
            .pairs()
            .filter(pair -> links.get(pair) > 0 && links.get(pair) < most)
            .limit(8)
            .map(pair -> "GPU%d-GPU%d has %d".formatted(pair.low(), pair.high(), links.get(pair)))
            .toList();
    return fewer.isEmpty()
        ? List.of()
        : List.of(
            "uneven NVLink counts: %s, where the best pair has %d; check `nvidia-smi nvlink -s` for inactive links"
                .formatted(String.join(", ", fewer), most));
  }

  private static Gpu gpu(Matrix matrix, int index) {
    List<String> words = matrix.rows().get(index).affinity();
    // If a column is empty, only a CPU list can still be recognised by its form.
    boolean complete = !words.isEmpty() && words.size() >= matrix.header().affinityColumns();
    String cpus = words.isEmpty() ? "" : words.getFirst();
    boolean hasCpus =
        Gpu.CPU_LIST.matcher(cpus).matches()
            && (complete || cpus.contains("-") || cpus.contains(","));
    boolean hasNuma = complete && words.size() > 1 && words.get(1).matches("\\d{1,4}");
    return Gpu.at(index, hasCpus ? cpus : null, hasNuma ? Integer.valueOf(words.get(1)) : null);
  }

  private static Map<String, String> nicLegend(Tokenizer paste, Matrix matrix) {
    var names = new HashMap<String, String>();
    Word word = paste.after(matrix.rows().getLast().last());
    int idle = 0;
    while (word != null && !word.text().equals("GPU0") && idle++ < MAX_WORDS_BEFORE_NIC_LEGEND) {
      Word next = paste.after(word);
      if (next != null
          && next.line() == word.line()
          && word.text().startsWith("NIC")
          && matrix.header().devices().contains(word.text())
          && Nic.NAME.matcher(next.text()).matches()
          && names.putIfAbsent(word.text(), next.text()) == null) {
        idle = 0;
      }
      word = next;
    }
    return names;
  }
}
