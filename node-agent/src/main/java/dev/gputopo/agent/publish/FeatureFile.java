package dev.gputopo.agent.publish;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.NodeTopology;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** The labels as a file for Node Feature Discovery's local source. */
public final class FeatureFile implements TopologyPublisher {
  private static final String HEADER = "# Written by gputopo agent.\n";
  private static final int MAX_BYTES = 64 << 10;

  private final Path file;

  /** Refuses a path that it could not write, or that holds someone else's file. */
  public FeatureFile(Path file) {
    this.file = file.toAbsolutePath();
    Path directory = this.file.getParent();
    if (directory == null || !Files.isDirectory(directory) || Files.isDirectory(file)) {
      throw new BadInputException(
          "--feature-file " + file + " must name a file in a directory that exists");
    }
    if (!content().isEmpty() && !content().startsWith(HEADER)) {
      throw new BadInputException(
          "--feature-file " + file + " exists, and was not written by gputopo");
    }
  }

  @Override
  public boolean publish(NodeTopology topology) {
    String wanted =
        NodeLabel.of(topology).entrySet().stream()
            .map(label -> label.getKey() + "=" + label.getValue() + "\n")
            .collect(joining("", HEADER, ""));
    if (wanted.equals(content())) {
      return false;
    }
    // Node Feature Discovery ignores hidden files, so it never sees a half-written draft.
    Path draft = file.resolveSibling("." + file.getFileName());
    try {
      Files.writeString(draft, wanted);
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException("cannot write " + file + ": " + e, e);
    }
  }

  @Override
  public boolean withdraw() {
    try {
      return Files.deleteIfExists(file);
    } catch (IOException e) {
      throw new UncheckedIOException("cannot remove " + file + ": " + e, e);
    }
  }

  @Override
  public boolean holdsTopology() {
    return Files.exists(file);
  }

  private String content() {
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(MAX_BYTES), UTF_8);
    } catch (NoSuchFileException e) {
      return "";
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read " + file + ": " + e, e);
    }
  }
}
