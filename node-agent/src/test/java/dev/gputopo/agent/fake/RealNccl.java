package dev.gputopo.agent.fake;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PciePath;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The real NCCL from conda-forge, made to run with no GPU by {@code no-gpu.c}. */
public enum RealNccl {
  /** From before RAS had JSON, and as PyTorch 2.7 ships it. */
  OLD("nccl-2.26.2"),
  NEWEST("nccl-newest");

  private static final Map<RealNccl, Path> BUILT = new EnumMap<>(RealNccl.class);
  private final String tool;

  RealNccl(String tool) {
    this.tool = tool;
  }

  /** The directory with {@code libnccl.so.2}, {@code no-gpu.so} and {@code nccl-rank}. */
  public Path directory() {
    return BUILT.computeIfAbsent(this, RealNccl::build);
  }

  public Path library() {
    try {
      return directory().resolve("libnccl.so.2").toRealPath();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Writes the machine to the directory, and returns the variables under which a process runs on
   * it.
   */
  public Map<String, String> on(NodeTopology machine, Path directory) {
    var files = new FakeSysfs(directory);
    files.write("topology.xml", topologyXml(machine));
    files.write(
        "devices",
        Stream.concat(
                machine.gpus().stream()
                    .map(gpu -> "gpu %02x".formatted(FakeMachine.bus(gpu.index()))),
                machine
                    .unlinkedPairs()
                    .filter(pair -> machine.p2p().get(pair) == P2pStatus.NO)
                    .map(pair -> "no-peer %d %d".formatted(pair.low(), pair.high())))
            .collect(joining("\n")));
    return Map.of(
        "FAKE_MACHINE",
        directory.toString(),
        "REAL_NCCL",
        library().toString(),
        "LD_PRELOAD",
        directory().resolve("no-gpu.so").toString());
  }

  private Path build() {
    try {
      Path library = Path.of(FakeLibrary.tool(tool));
      Path prefix = library.getParent().getParent();
      Path directory = Files.createDirectories(FakeLibrary.buildDirectory("real-" + name()));
      Files.createSymbolicLink(directory.resolve("libnccl.so.2"), library);
      List<String> cc =
          List.of(
              FakeLibrary.tool("cc"),
              "-O1",
              "-Wall",
              "-Werror",
              "-isystem",
              prefix + "/include",
              "-isystem",
              prefix + "/targets/x86_64-linux/include");
      for (List<String> rest :
          List.of(
              List.of(
                  "-shared",
                  "-fPIC",
                  "node-agent/src/test/c/no-gpu.c",
                  "-o",
                  directory + "/no-gpu.so"),
              List.of(
                  "node-agent/src/test/c/nccl-rank.c",
                  library.toString(),
                  "-Wl,-rpath," + library.getParent(),
                  "-o",
                  directory + "/nccl-rank"))) {
        FakeLibrary.run(Stream.concat(cc.stream(), rest.stream()).toArray(String[]::new));
      }
      return directory;
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  /** GPUs that are PIX or PXB apart get one switch, and those that are SYS apart get two CPUs. */
  private static String topologyXml(NodeTopology machine) {
    String link = "link_speed='16.0 GT/s PCIe' link_width='16'";
    var xml = new StringBuilder("<system version='1'>\n");
    for (List<Integer> socket :
        split(machine, IntStream.range(0, machine.gpus().size()).boxed().toList(), PciePath.NODE)) {
      xml.append(
          "<cpu numaid='%d' affinity='ffffffff' arch='x86_64' vendor='GenuineIntel' familyid='6' modelid='143'>\n"
              .formatted(socket.getFirst()));
      for (List<Integer> near : split(machine, socket, PciePath.PXB)) {
        xml.append(
            near.size() > 1
                ? "<pci busid='0000:%02x:00.0' class='0x060400' %s>\n"
                    .formatted(FakeMachine.bus(near.getFirst()) - 1, link)
                : "");
        for (int gpu : near) {
          xml.append(
              "<pci busid='%s' class='0x030200' vendor='0x10de' device='0x20b2' subsystem_vendor='0x10de' subsystem_device='0x0001' %s>\n<gpu dev='%d' sm='80' gdr='0'>\n%s</gpu>\n</pci>\n"
                  .formatted(busId(gpu), link, gpu, nvlinks(machine, gpu)));
        }
        xml.append(near.size() > 1 ? "</pci>\n" : "");
      }
      xml.append("</cpu>\n");
    }
    return xml.append("</system>").toString().replace('\'', '"');
  }

  private static String nvlinks(NodeTopology machine, int gpu) {
    if (machine.nvswitch()) {
      return "<nvlink target='0000:f0:00.0' count='12' tclass='0x068000'/>\n";
    }
    return IntStream.range(0, machine.gpus().size())
        .filter(peer -> peer != gpu && machine.links().get(gpu, peer) > 0)
        .mapToObj(
            peer ->
                "<nvlink target='%s' count='%d' tclass='0x030200'/>\n"
                    .formatted(busId(peer), machine.links().get(gpu, peer)))
        .collect(joining());
  }

  private static Collection<List<Integer>> split(
      NodeTopology machine, List<Integer> gpus, PciePath farthest) {
    return gpus.stream()
        .collect(
            groupingBy(
                gpu ->
                    gpus.stream()
                        .filter(
                            other ->
                                other.equals(gpu)
                                    || machine.paths().get(gpu, other).compareTo(farthest) <= 0)
                        .findFirst()
                        .orElseThrow(),
                TreeMap::new,
                toList()))
        .values();
  }

  private static String busId(int gpu) {
    return "0000:%02x:00.0".formatted(FakeMachine.bus(gpu));
  }
}
