package dev.gputopo.core.capture;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.PairTable;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A random machine, with the text that nvidia-smi would print for it. */
record RandomMachine(int gpus, int nics, List<List<String>> cells, String text) {
  private static final List<String> PATHS = List.of("PIX", "PXB", "PHB", "NODE", "SYS");

  static RandomMachine of(Random random) {
    return of(random, 1 + random.nextInt(12), random.nextInt(3) * random.nextInt(7));
  }

  static RandomMachine of(Random random, int gpus, int nics) {
    int size = gpus + nics;
    var cells = new String[size][size];
    for (int a = 0; a < size; a++) {
      cells[a][a] = " X ";
      for (int b = 0; b < a; b++) {
        boolean linked = a < gpus && random.nextBoolean();
        cells[a][b] = linked ? "NV" + (1 + random.nextInt(18)) : PATHS.get(random.nextInt(5));
        cells[b][a] = cells[a][b];
      }
    }
    String nicPrefix = random.nextBoolean() ? "NIC" : "mlx5_";
    List<String> names =
        IntStream.range(0, size)
            .mapToObj(i -> i < gpus ? "GPU" + i : nicPrefix + (i - gpus))
            .toList();
    var text =
        new StringBuilder(
            "\t" + String.join("\t", names) + "\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\n");
    for (int a = 0; a < size; a++) {
      text.append(names.get(a)).append('\t').append(String.join("\t", cells[a]));
      text.append(a < gpus ? "\t0-15,32-47\t1\t\tN/A\n" : "\n");
    }
    text.append(
        """

        Legend:

          X    = Self
          SYS  = Across sockets
          NV#  = A set of # NVLinks

        NIC Legend:

        """);
    for (int nic = 0; nic < nics && nicPrefix.equals("NIC"); nic++) {
      text.append("  NIC%d: mlx5_%d\n".formatted(nic, nic));
    }
    return new RandomMachine(gpus, nics, Stream.of(cells).map(List::of).toList(), text.toString());
  }

  PairTable<Integer> links() {
    return PairTable.of(
        gpus,
        pair -> {
          String cell = cells.get(pair.low()).get(pair.high());
          return cell.startsWith("NV") ? Integer.parseInt(cell.substring(2)) : 0;
        });
  }

  static Capture read(byte[] bytes) {
    try {
      return Capture.of("paste", List.of(TextFile.read("paste", new ByteArrayInputStream(bytes))));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Capture read(String text) {
    return read(text.getBytes(UTF_8));
  }
}
