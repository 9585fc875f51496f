package dev.gputopo.e2e.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.demo.controlplane.Sandbox;
import dev.gputopo.diagnosis.RasSamples;
import dev.gputopo.e2e.support.BareControlPlane;
import dev.gputopo.e2e.support.Parallel;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.razorvine.pickle.Pickler;

/** {@code doctor} on large jobs that hang, in a heap of 128 MiB, as the launcher runs it. */
final class HangBench {
  private static final int PODS = 512;
  private static final int DUMPS = 4096;
  private static final int ENTRIES = 2000;

  private HangBench() {}

  static void run(Report report) throws Exception {
    report.under("doctor job --live on 512 pods of 8 GPUs, in a heap of 128 MiB", live(), "s", 30);
    report.figure("doctor on 4,096 dumps of 2,000 entries, in a heap of 128 MiB", dumps(), "s");
  }

  private static double live() throws Exception {
    try (var cluster = new BareControlPlane()) {
      Parallel.run(
          4,
          PODS,
          number -> {
            cluster.rest.post(
                "/api/v1/nodes",
                SampleObjects.bareNode(
                    "gpu" + number, TopologyAnnotation.write(SampleObjects.topology("hgx-h100"))));
            ObjectNode pod = SampleObjects.pod(8);
            pod.withObject("/metadata")
                .put("name", "train-" + number)
                .withObject("/labels")
                .put(Keys.GROUP, "train");
            pod.withObject("/spec").put("nodeName", "gpu" + number);
            ObjectNode stored =
                SampleObjects.running(
                    (ObjectNode) cluster.rest.post("/api/v1/namespaces/default/pods", pod));
            stored.withObject("/status").put("podIP", RasSamples.address(number));
            cluster.rest.send(
                "PUT", SampleObjects.pathOf(stored) + "/status", stored.toString().getBytes(UTF_8));
          });
      // Each rank is in the whole job's communicator, in its node's, and in its rail's.
      int ranks = PODS * 8;
      String[] communicators =
          Stream.of(
                  Stream.of(IntStream.range(0, ranks)),
                  IntStream.range(0, PODS)
                      .mapToObj(node -> IntStream.range(node * 8, node * 8 + 8)),
                  IntStream.range(0, 8)
                      .mapToObj(rail -> IntStream.range(0, PODS).map(node -> node * 8 + rail)))
              .flatMap(groups -> groups)
              .map(
                  members ->
                      members
                          .mapToObj(rank -> rank + (rank == 72 ? "=4150" : "=4151"))
                          .collect(joining(" ")))
              .toArray(String[]::new);
      String log =
          IntStream.range(0, 2000)
              .mapToObj(
                  step ->
                      "%s step %d loss 1.9 lr 2.9e-05 grad norm 0.41\n"
                          .formatted(Instant.parse("2026-01-02T10:00:00Z").plusSeconds(step), step))
              .collect(joining());
      try (var kubelets = new KubeletStandIn(cluster.client, log, RasSamples.json(communicators))) {
        return seconds(
            "problem    rank 72",
            "doctor",
            "job",
            "group/train",
            "--live",
            "--kubeconfig="
                + kubelets.kubeconfig(cluster.plane.kubeconfig().resolveSibling("stand-in")));
      }
    }
  }

  /** All dumps but one are links to one file, as each is still read in full. */
  private static double dumps() throws Exception {
    try (var sandbox = new Sandbox(false)) {
      Path usual = Files.write(sandbox.directory().resolve("usual"), dump(ENTRIES + 1));
      Path directory = Files.createDirectory(sandbox.directory().resolve("dumps"));
      for (int rank = 0; rank < DUMPS; rank++) {
        Path file = directory.resolve("comm_lib_trace_rank_" + rank);
        var _ = rank == 72 ? Files.write(file, dump(ENTRIES)) : Files.createLink(file, usual);
      }
      return seconds(
          "problem    rank 72: it never entered", "doctor", "--from", directory.toString());
    }
  }

  private static byte[] dump(int last) throws IOException {
    List<Map<String, Object>> frames =
        IntStream.range(0, 12)
            .mapToObj(
                line ->
                    Map.<String, Object>of(
                        "name", "step", "filename", "/app/train.py", "line", line))
            .toList();
    List<Map<String, Object>> entries =
        IntStream.rangeClosed(last - ENTRIES + 1, last)
            .mapToObj(
                sequence ->
                    Map.<String, Object>of(
                        "record_id",
                        sequence,
                        "process_group",
                        List.of("0", "default_pg"),
                        "collective_seq_id",
                        sequence,
                        "profiling_name",
                        "nccl:all_reduce",
                        "input_sizes",
                        List.of(List.of(1024, 1 + sequence % 50)),
                        "input_dtypes",
                        List.of("Float"),
                        "state",
                        sequence > ENTRIES ? "scheduled" : "completed",
                        "retired",
                        sequence <= ENTRIES,
                        "time_created_ns",
                        1_767_348_000_000_000_000L + sequence,
                        "frames",
                        frames))
            .toList();
    return new Pickler()
        .dumps(
            Map.of(
                "entries",
                entries,
                "pg_config",
                Map.of(
                    "0", Map.of("ranks", IntStream.range(0, DUMPS).boxed().toList().toString()))));
  }

  private static double seconds(String expected, String... arguments) {
    long start = System.nanoTime();
    Shell doctor =
        Shell.run(
            Map.of("JAVA_TOOL_OPTIONS", "-Xmx128m"),
            "",
            Stream.concat(Stream.of(Shell.GPUTOPO), Stream.of(arguments)).toArray(String[]::new));
    assertThat(doctor.out()).as(doctor.err()).contains(expected);
    return (System.nanoTime() - start) / 1e9;
  }
}
