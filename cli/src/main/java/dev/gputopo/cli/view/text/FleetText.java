package dev.gputopo.cli.view.text;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gputopo.cli.doctor.FleetReport;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.result.Finding;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The text of {@code fleet}. */
public final class FleetText {
  private static final String NONE = "-";
  private static final List<NodeLabel> WIDE_LABELS =
      List.of(
          NodeLabel.NVLINK_GBYTES, NodeLabel.P2P, NodeLabel.RDMA_GBITS, NodeLabel.ALLREDUCE_GBYTES);

  private FleetText() {}

  public static String of(FleetReport fleet, boolean wide, Palette palette) {
    if (fleet.groups().isEmpty()) {
      return "No GPU nodes were found.\n";
    }
    List<FleetReport.Member> nodes =
        fleet.groups().stream().flatMap(group -> group.nodes().stream()).toList();
    return Excerpt.printable((wide ? byNode(fleet) : byGroup(fleet)).toString())
        + section(palette.doubtful("Unlike their peers"), nodes, FleetReport.Member::differences)
        + section(
            palette.bad("Faults") + " (`gputopo doctor node NAME` gives the next step)",
            nodes,
            node -> node.faults().stream().map(Finding::cause).toList());
  }

  private static Table byGroup(FleetReport fleet) {
    boolean pools = hasPools(fleet);
    var table =
        new Table()
            .row(concat(kindHeadings(pools), Stream.of("NODES", "FREE GPUS", "FAULTY", "NAMES")));
    for (FleetReport.Group group : fleet.groups()) {
      table.row(
          concat(
              kind(group, pools),
              Stream.of(
                  String.valueOf(group.nodes().size()),
                  free(group.free(), group.gpus()),
                  String.valueOf(
                      group.nodes().stream().filter(node -> !node.faults().isEmpty()).count()),
                  Excerpt.few(group.nodes().stream().map(FleetReport.Member::name).toList()))));
    }
    return table;
  }

  private static Table byNode(FleetReport fleet) {
    boolean pools = hasPools(fleet);
    var headings = new ArrayList<>(List.of("NAME", "STATUS"));
    kindHeadings(pools).forEach(headings::add);
    headings.add("FREE GPUS");
    WIDE_LABELS.forEach(label -> headings.add(label.text().toUpperCase(Locale.ROOT)));
    var table = new Table().row(concat(headings.stream(), Stream.of("FAULTS")));
    for (FleetReport.Group group : fleet.groups()) {
      for (FleetReport.Member node : group.nodes()) {
        var cells = new ArrayList<>(List.of(node.name(), node.status()));
        kind(group, pools).forEach(cells::add);
        cells.add(free(node.free(), node.gpus()));
        WIDE_LABELS.forEach(label -> cells.add(node.labels().getOrDefault(label.key(), NONE)));
        cells.add(
            node.faults().isEmpty()
                ? NONE
                : node.faults().stream().map(Finding::check).distinct().collect(joining(",")));
        table.row(cells.toArray(String[]::new));
      }
    }
    return table;
  }

  private static boolean hasPools(FleetReport fleet) {
    return fleet.groups().stream().anyMatch(group -> group.pool() != null);
  }

  private static Stream<String> kindHeadings(boolean pools) {
    return pools
        ? Stream.of("SHAPE", "CLIQUE", "POOL", "PROFILE")
        : Stream.of("SHAPE", "CLIQUE", "PROFILE");
  }

  private static Stream<String> kind(FleetReport.Group group, boolean pools) {
    String clique = requireNonNullElse(group.clique(), NONE);
    String profile =
        group.profile().equals(FleetReport.NO_PROFILE)
            ? "no policy covers " + group.uncovered()
            : group.profile();
    return pools
        ? Stream.of(group.shape(), clique, requireNonNullElse(group.pool(), NONE), profile)
        : Stream.of(group.shape(), clique, profile);
  }

  private static String[] concat(Stream<String> first, Stream<String> second) {
    return Stream.concat(first, second).toArray(String[]::new);
  }

  private static String free(@Nullable Long free, long gpus) {
    return (free == null ? "?" : free) + "/" + gpus;
  }

  /** Returns a section that lists each remark once, after the nodes that share it. */
  private static String section(
      String heading,
      List<FleetReport.Member> nodes,
      Function<FleetReport.Member, List<String>> remarks) {
    var names = new LinkedHashMap<String, List<String>>();
    nodes.forEach(
        node ->
            remarks
                .apply(node)
                .forEach(
                    remark ->
                        names.computeIfAbsent(remark, _ -> new ArrayList<>()).add(node.name())));
    return names.isEmpty()
        ? ""
        : "\n"
            + heading
            + "\n"
            + Excerpt.printable(
                names.entrySet().stream()
                    .map(
                        entry ->
                            "  " + Excerpt.few(entry.getValue()) + ": " + entry.getKey() + "\n")
                    .collect(joining()));
  }
}
