package dev.gputopo.e2e.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.FakeNvidiaSmi;
import dev.gputopo.cli.view.svg.TopologySvg;
import dev.gputopo.cli.view.text.DoctorText;
import dev.gputopo.cli.view.text.Palette;
import dev.gputopo.cli.view.text.TopologyText;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.core.engine.Launch;
import dev.gputopo.core.engine.LaunchAnalyser;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.HcaList;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.rule.ShellEnvironment;
import dev.gputopo.diagnosis.BugReport;
import dev.gputopo.diagnosis.RasSamples;
import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.e2e.support.Shell;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The parsers of other people's text, each with inputs to start from and what must hold for any
 * input.
 */
enum FuzzedParser {
  CAPTURE,
  LOG,
  ANNOTATION,
  ALLOCATOR,
  SHELL,
  PICKLE,
  TRACE;

  private static final Path DUMPS = Shell.ROOT.resolve("diagnosis/src/test/resources/dumps");

  /** A pickle is given with one character for each byte. */
  List<String> seeds() throws IOException {
    return switch (this) {
      case PICKLE ->
          List.of(
              Files.readString(DUMPS.resolve("wrapped/comm_lib_trace_rank_0"), ISO_8859_1),
              Files.readString(DUMPS.resolve("two-groups/comm_lib_trace_rank_2"), ISO_8859_1));
      case TRACE ->
          List.of(
              Files.readString(DUMPS.resolve("json/rank_0.json")),
              RasSamples.json("0=5 1=4b 2=5", "1=2 2=silent").repeat(2),
              """
              Job summary
              #0-0 (6ce692b930ac1b3a) MISMATCH
                Communicator ranks have different AllReduce operation counts
                2 ranks have launched up to operation 3
                Rank 2 has launched up to operation 2 -- GPU 0 managed by process 7 on node 10.0.0.2
              Process 7: python a.py
              Thread 7 (active): "MainThread"
                  read (dataset.py:88)
              2026-01-02T10:00:00Z [rank7] step 1 loss 1.9
              """);
      case CAPTURE ->
          Stream.concat(
                  Stream.concat(
                          samples().stream(),
                          Stream.of(
                              TextFile.read(
                                  Shell.ROOT.resolve(
                                      "core/src/test/resources/facts-version-1.txt"))))
                      .map(TextFile::text),
                  Stream.of(FakeMachine.bridgedPairs(), FakeMachine.gb200())
                      .map(
                          machine ->
                              String.join("\n", new FakeNvidiaSmi(machine).outputs().values())))
              .toList();
      case LOG ->
          Stream.concat(
                  Catalogue.findings().stream()
                      .map(
                          signature ->
                              "[pod/a/b] 2026-01-02T10:00:00.1Z "
                                  + String.join("\n", signature.all("example"))),
                  Stream.of(
                      """
                      export NCCL_IB_HCA=^=mlx5_0:1 NCCL_P2P_DISABLE=1
                      a:1:2 [0] NCCL INFO comm 0x1 rank 0 nRanks 2 nNodes 2 localRanks 1
                      a:1:2 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eth0
                      a:1:2 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0
                      [PG ID 0 PG GUID 0(default_pg) Rank 1] last enqueued work: 4 [repeated 2x across cluster]
                      """,
                      """
                      Device: 0, A, pciBusID: 1
                      Device: 1, A, pciBusID: 2
                      Device=0 CAN Access Peer Device=1
                      Unidirectional P2P=Enabled Bandwidth Matrix
                      0 350.00 0.80
                      134217728 33554432 float sum -1 26000 5.16 9.03 0
                      """,
                      """
                      GPU models and configuration: AMD Radeon (gfx1201)
                      LINK TYPE TABLE: 0000:11:00.0 0000:21:00.0
                      0000:11:00.0 SELF XGMI
                      0000:21:00.0 XGMI SELF
                      """,
                      """
                      CUDA available: True
                      GPU 0,1: NVIDIA L4
                      <system version="1"><cpu numaid="0"><pci busid="0000:01:00.0" link_width="16">
                      <gpu dev="0"><nvlink count="2" tclass="0x068000"/></gpu><nic><net name="a0" port="1"/></nic></pci>
                      <pci><gpu dev="1"/></pci></cpu></system>
                      """))
              .toList();
      case ANNOTATION ->
          samples().stream()
              .map(file -> TopologyAnnotation.write(Capture.of("", List.of(file)).topology()))
              .toList();
      case ALLOCATOR ->
          List.of(
              "expandable_segments:True,max_split_size_mb:512",
              "roundup_power2_divisions:[256:1,>:4], expandable_segments : False");
      case SHELL ->
          List.of(
              "set -e; A=$(id -u) && exec vllm serve \"$M\" --port ${P:-80} 2>&1 | tee log # done",
              "cat <<E >a\n"
                  + "$B\n"
                  + "E\n"
                  + "if [ -n \"$R\" ]; then python3 -m sglang.launch_server --tp 2 \"$@\" & fi;"
                  + " wait",
              "f() { env A='b c' vllm serve m \\\n"
                  + " $(X) $$(Y); }; case $1 in a) f;; esac; for i in `ls`; do (( i++ )); done");
    };
  }

  void check(byte[] input) throws IOException {
    String text = new String(input, UTF_8);
    switch (this) {
      case CAPTURE ->
          unlessRefused(() -> Capture.of("input", List.of(decode(input))).topology())
              .ifPresent(FuzzedParser::use);
      case ANNOTATION ->
          unlessRefused(() -> TopologyAnnotation.read(text)).ifPresent(FuzzedParser::use);
      case LOG, PICKLE, TRACE ->
          unlessRefused(
                  () ->
                      BugReport.read("input_0", new ByteArrayInputStream(input))
                          .diagnose(_ -> 0, _ -> {}))
              .ifPresent(FuzzedParser::checkFindings);
      case ALLOCATOR -> checkAllocator(text);
      case SHELL -> checkScript(text);
    }
  }

  private static <T> Optional<T> unlessRefused(Supplier<T> parse) {
    try {
      return Optional.of(parse.get());
    } catch (BadInputException e) {
      return Optional.empty();
    }
  }

  private static TextFile decode(byte[] input) {
    try {
      return TextFile.read("input", new ByteArrayInputStream(input));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Whatever was accepted must survive all that is done with a topology. */
  private static void use(NodeTopology topology) {
    assertThat(NodeLabel.of(topology).values())
        .allMatch(value -> value.matches("[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?"));
    assertThat(BugReport.diagnose(topology, 2).findings())
        .noneMatch(found -> found.needsAction() && found.next().isEmpty());
    assertThat(TopologySvg.of(topology)).endsWith("</svg>\n");
    assertThat(TopologyText.of(new Capture(topology, List.of()), new Palette(false)))
        .doesNotContain("\033");
    assertThat(HcaList.of(topology))
        .matches("[-=\\w.:,]*")
        .hasSizeLessThanOrEqualTo(HcaList.MAX_LENGTH);
    assertThat(ShellEnvironment.of(NodeShape.of(topology), 2, List.of(), Map.of()).script())
        .contains("_NVLINK_ENABLED");
    unlessRefused(() -> TopologyAnnotation.write(topology))
        .ifPresent(
            stored ->
                assertThat(TopologyAnnotation.write(TopologyAnnotation.read(stored)))
                    .isEqualTo(stored));
  }

  /** No input may reach a terminal as anything but text, or pass for a complete check. */
  private static void checkFindings(Diagnosis all) {
    assertThat(all.notChecked()).isNotEmpty();
    assertThat(all.findings()).noneMatch(found -> found.needsAction() && found.next().isEmpty());
    assertThat(DoctorText.of(all.findings(), all.notChecked(), new Palette(false)).chars())
        .allMatch(c -> c == '\n' || (c >= ' ' && c <= '~'));
  }

  private static void checkAllocator(String value) {
    String safe = AllocatorConf.withoutExpandable(value);
    assertThat(AllocatorConf.isExpandable(safe)).isFalse();
    assertThat(AllocatorConf.withoutExpandable(safe)).isEqualTo(safe);
  }

  /** An edit only inserts our word, and the edited script needs no second one. */
  private static void checkScript(String script) {
    var container =
        new ContainerSpec(
            "image",
            List.of("sh", "-c"),
            List.of(script),
            List.of(new ContainerSpec.EnvEntry("X", "--tp 2")));
    editOf(container)
        .ifPresent(
            edit -> {
              ContainerSpec edited = edit.applyTo(container);
              String word = " " + AllReduceFlag.SCRIPT_WORD;
              assertThat(edited.args().getFirst().replace(word, ""))
                  .isEqualTo(script.replace(word, ""));
              assertThat(editOf(edited).map(Launch.ScriptEdit::offsets)).contains(List.of());
            });
  }

  private static Optional<Launch.ScriptEdit> editOf(ContainerSpec container) {
    return LaunchAnalyser.analyse(container, Optional.empty()) instanceof Launch.Server server
        ? server.script()
        : Optional.empty();
  }

  private static List<TextFile> samples() throws IOException {
    try (Stream<Path> files = Files.list(Shell.ROOT.resolve("samples"))) {
      return files.sorted().map(TextFile::read).toList();
    }
  }
}
