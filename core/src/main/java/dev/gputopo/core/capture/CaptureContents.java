package dev.gputopo.core.capture;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.HostFacts;
import dev.gputopo.core.capture.nvidiasmi.GpuDetails;
import dev.gputopo.core.capture.nvidiasmi.Matrix;
import dev.gputopo.core.capture.nvidiasmi.MatrixFinder;
import dev.gputopo.core.capture.nvidiasmi.MatrixKind;
import dev.gputopo.core.capture.nvidiasmi.NvlinkStatus;
import dev.gputopo.core.capture.nvidiasmi.QueryTextParser;
import dev.gputopo.core.capture.nvidiasmi.QueryXmlParser;
import dev.gputopo.core.capture.nvidiasmi.SmiMatrices;
import dev.gputopo.core.capture.paste.Located;
import dev.gputopo.core.capture.paste.Tokenizer;
import dev.gputopo.core.capture.report.GpuModels;
import dev.gputopo.core.capture.report.NcclTopologyXml;
import dev.gputopo.core.capture.report.P2pSampleOutput;
import dev.gputopo.core.capture.rocm.AmdSmiTopology;
import dev.gputopo.core.capture.rocm.RocmTopology;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Everything that was recognised in a capture's files, sorted by kind. */
final class CaptureContents {
  private static final Pattern ANNOTATION = Pattern.compile("\\s*\\{\\s*\"");
  private static final int MAX_OUTPUTS = 256;

  final List<Located<NodeTopology>> annotations = new ArrayList<>();
  final Map<FactFile.Kind, Located<Facts>> facts = new EnumMap<>(FactFile.Kind.class);
  final SmiMatrices matrices = new SmiMatrices();
  final List<Located<RocmTopology>> rocmTables = new ArrayList<>();
  final List<Located<GpuDetails>> details = new ArrayList<>();
  final List<Located<AmdSmiTopology>> amdSmiTables = new ArrayList<>();
  final List<Located<NcclTopologyXml>> ncclDumps = new ArrayList<>();
  final List<Located<P2pSampleOutput>> p2pSamples = new ArrayList<>();
  final List<Located<GpuModels>> models = new ArrayList<>();
  boolean wsl2;

  /**
   * The reasons why outputs cannot be used. They are errors only if no other output shows the
   * machine.
   */
  final List<String> unusable = new ArrayList<>();

  final List<String> unrecognisedFiles = new ArrayList<>();
  int lines;

  void add(TextFile file) {
    lines += (int) file.text().lines().count();
    boolean showsWsl2 = HostFacts.showsWsl2(file.text());
    wsl2 |= showsWsl2;
    try {
      if (isAnnotation(file.text())) {
        annotations.add(new Located<>(file.name(), TopologyAnnotation.read(file.text())));
      } else if (addPaste(file) == 0 && !showsWsl2) {
        unrecognisedFiles.add(file.name());
      }
    } catch (BadInputException e) {
      throw e.in(file.name());
    }
  }

  /** Returns how many outputs the file holds. */
  private int addPaste(TextFile file) {
    var paste = new Tokenizer(file.text());
    return addFacts(file.name(), paste)
        + addMatrices(file.name(), paste)
        + addUnlessDamaged(file.name(), rocmTables, () -> RocmTopology.findAll(paste))
        + addUnlessDamaged(file.name(), details, () -> QueryXmlParser.findAll(file.text()))
        + addUnlessDamaged(file.name(), details, () -> QueryTextParser.findAll(paste))
        + addUnlessDamaged(file.name(), details, () -> NvlinkStatus.findAll(paste))
        + addUnlessDamaged(file.name(), amdSmiTables, () -> AmdSmiTopology.findAll(paste))
        + addUnlessDamaged(file.name(), ncclDumps, () -> NcclTopologyXml.findAll(file.text()))
        + addUnlessDamaged(file.name(), p2pSamples, () -> P2pSampleOutput.findAll(paste))
        + addUnlessDamaged(file.name(), models, () -> GpuModels.findAll(paste));
  }

  private int addFacts(String name, Tokenizer paste) {
    List<FactFile> found = FactFile.findAll(paste.text());
    for (FactFile file : found) {
      Located<Facts> earlier = facts.put(file.kind(), new Located<>(name, file.facts()));
      if (earlier != null) {
        throw new BadInputException(
            "%s has %s facts already; give one machine at a time"
                .formatted(earlier.place(), file.kind().text()));
      }
    }
    return found.size();
  }

  private int addMatrices(String name, Tokenizer paste) {
    List<Matrix> found = new MatrixFinder(paste).findAll();
    for (Matrix matrix : found) {
      String place = name + ": line " + matrix.header().line();
      MatrixKind kind = MatrixKind.of(paste, matrix);
      kind.whyUnusable()
          .ifPresentOrElse(
              why -> unusable.add(place + ": " + why),
              () -> matrices.add(place, paste, matrix, kind));
    }
    return found.size();
  }

  private <T> int addUnlessDamaged(
      String name, List<Located<T>> kept, Supplier<List<? extends T>> finder) {
    try {
      List<? extends T> found = finder.get();
      if (kept.size() + found.size() > MAX_OUTPUTS) {
        throw new BadInputException("more outputs than the limit of " + MAX_OUTPUTS);
      }
      found.forEach(output -> kept.add(new Located<>(name, output)));
      return found.size();
    } catch (BadInputException e) {
      unusable.add(name + ": " + e.getMessage());
      return 1;
    }
  }

  private static boolean isAnnotation(String text) {
    return ANNOTATION.matcher(text).lookingAt()
        && text.contains("\"version\"")
        && text.contains("\"vendor\"");
  }
}
