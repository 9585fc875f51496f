package dev.gputopo.agent.source;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.ProbeRecord;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.ProbeStamp;
import dev.gputopo.core.text.Digest;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.NodeTopology;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The file that keeps the probes' findings until the boot, the driver or the hardware changes. The
 * all-reduce's result also lapses when NCCL changes.
 */
public record ProbeStore(Path directory) {
  private static final String FILE = "probe.txt";

  /** A library's build ID and symbol tables are at its start. */
  private static final int FINGERPRINT_BYTES = 64 << 10;

  /** The text of this machine's {@link ProbeStamp}. */
  public static String stamp(
      HostRoot host, String driver, NodeTopology machine, List<GpuIdentity> identities) {
    String kernel =
        Stream.of(
                "/proc/sys/kernel/random/boot_id",
                "/proc/driver/nvidia/version",
                "/sys/module/amdgpu/version")
            .map(file -> HostRoot.read(host.resolve(file)).orElse(""))
            .collect(joining("\n"));
    String clique = String.valueOf(machine.fabric() == null ? null : machine.fabric().clique());
    String whole =
        Stream.of(
                Stream.of(kernel),
                machine.gpus().stream().map(ProbeStore::describe),
                identities.stream().map(GpuIdentity::uuid),
                Stream.of(
                    driver,
                    String.valueOf(machine.links() == null ? null : machine.links().rows()),
                    clique))
            .flatMap(parts -> parts)
            .collect(joining("\n"));
    // The per-GPU digests leave out a GPU's index and its peers, which differ inside a container.
    List<String> gpus =
        machine.gpus().stream()
            .map(
                gpu ->
                    String.join(
                        "\n",
                        kernel,
                        driver,
                        clique,
                        describe(gpu),
                        String.valueOf(gpu.nvlinks() == null ? null : gpu.nvlinks().active()),
                        identities.stream()
                            .filter(identity -> identity.index() == gpu.index())
                            .map(GpuIdentity::uuid)
                            .collect(joining())))
            .map(text -> Digest.of(text, 12))
            .toList();
    return new ProbeStamp(Digest.of(whole, 16), gpus).text();
  }

  private static String describe(Gpu gpu) {
    return gpu.busId() + " " + gpu.name() + " " + gpu.mig();
  }

  /**
   * A digest of a library's size and start, or empty if it cannot be read. It is quick enough for
   * each scan.
   */
  public static Optional<String> fingerprint(Path library) {
    if (!Files.isRegularFile(library)) {
      return Optional.empty();
    }
    try (InputStream in = Files.newInputStream(library)) {
      return Optional.of(
          Digest.of(
              Files.size(library) + new String(in.readNBytes(FINGERPRINT_BYTES), ISO_8859_1), 16));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /**
   * Returns the findings that are valid for this stamp. A host's findings are also valid in a
   * container that has only some of its GPUs. A damaged file counts as empty.
   */
  public ProbeRecord read(String stamp) {
    ProbeStamp here = ProbeStamp.parse(stamp);
    for (ProbeRecord stored : stored()) {
      ProbeStamp there = ProbeStamp.parse(stored.stamp());
      boolean same = here.machine().equals(there.machine());
      if (same || here.isPartOf(there)) {
        // An agent that sees fewer GPUs than before has to probe again.
        return new ProbeRecord(
            stamp,
            same ? stored.answered() : "",
            stored.findings(),
            stored
                .nccl()
                .filter(ProbeStore::hasSameLibrary)
                .map(run -> same ? run : run.answering("")));
      }
    }
    return new ProbeRecord(stamp, "", List.of());
  }

  /** Whether the stored findings are those of a host that has this stamp's GPUs and more. */
  public boolean belongsToLargerMachine(String stamp) {
    return stored().stream()
        .anyMatch(stored -> ProbeStamp.parse(stamp).isPartOf(ProbeStamp.parse(stored.stamp())));
  }

  /**
   * Returns whether the run's NCCL library is unchanged. A library that cannot be read counts as
   * unchanged: the host and the agent's pod do not see each other's library, and must not discard
   * each other's result.
   */
  private static boolean hasSameLibrary(NcclRun run) {
    try {
      return fingerprint(Path.of(run.library().path()))
          .map(run.library().fingerprint()::equals)
          .orElse(true);
    } catch (InvalidPathException e) {
      return false;
    }
  }

  private List<ProbeRecord> stored() {
    Path file = directory.resolve(FILE);
    try {
      return Files.isRegularFile(file)
          ? FactFile.findAll(TextFile.read(file).text()).stream()
              .map(found -> ProbeRecord.read(found.facts()))
              .toList()
          : List.of();
    } catch (BadInputException e) {
      return List.of();
    }
  }

  /** Replaces the file in one step, as a scan may be reading it. */
  public Path write(ProbeRecord record) throws IOException {
    Path draft = Files.createDirectories(directory).resolve("." + FILE + "." + UUID.randomUUID());
    try {
      return Files.move(
          Files.writeString(draft, record.toStoredFile().text(), StandardOpenOption.CREATE_NEW),
          directory.resolve(FILE),
          StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }
}
