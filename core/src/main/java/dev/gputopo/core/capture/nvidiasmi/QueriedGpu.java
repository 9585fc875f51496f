package dev.gputopo.core.capture.nvidiasmi;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.builder.FabricHealth;
import dev.gputopo.core.capture.builder.GpuBuilder;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.BusId;
import dev.gputopo.core.topology.FabricMember;
import dev.gputopo.core.topology.Pcie;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One GPU of {@code nvidia-smi -q}, with its values as printed. */
record QueriedGpu(int line, String busId, Map<QueryField, String> values) {
  private static final Pattern NO_VALUE =
      Pattern.compile(
          "(?i)|\\[?(?:N/A|Not Supported|Unknown Error|GPU is lost|GPU requires reset|Insufficient"
              + " Permissions)\\]?");
  private static final Pattern SMALL_NUMBER = Pattern.compile("([1-9]\\d?)x?");

  QueriedGpu(int line, String busId) {
    this(line, busId, new EnumMap<>(QueryField.class));
  }

  void addTo(GpuBuilder gpu) {
    gpu.busId = BusId.normalise(busId).orElse(null);
    gpu.name = value(QueryField.NAME).orElse(gpu.name);
    gpu.mig |= says(QueryField.MIG, "Enabled").orElse(false);
    gpu.vgpu |= says(QueryField.VIRTUALIZATION, "VGPU").orElse(false);
    gpu.lost = values.containsValue("GPU is lost");
    gpu.pcie =
        new Pcie(
            number(QueryField.GENERATION),
            number(QueryField.MAX_GENERATION),
            number(QueryField.WIDTH),
            number(QueryField.MAX_WIDTH),
            null,
            null,
            null);
    gpu.fabric = fabric().orElse(null);
  }

  Optional<FabricMember> fabric() {
    return value(QueryField.STATE)
        .map(
            state ->
                switch (state.toLowerCase(Locale.ROOT)) {
                  case "not started" -> FabricMember.pending(FabricMember.State.NOT_STARTED);
                  case "in progress" -> FabricMember.pending(FabricMember.State.IN_PROGRESS);
                  case "completed" -> completed();
                  default ->
                      throw new BadInputException(Excerpt.of(state) + " is not a fabric state");
                });
  }

  private FabricMember completed() {
    String status = values.get(QueryField.STATUS);
    Optional<String> cliqueId = value(QueryField.CLIQUE_ID);
    if (status == null || (cliqueId.isPresent() && !values.containsKey(QueryField.CLUSTER_UUID))) {
      throw new BadInputException("the Fabric section is truncated");
    }
    if (cliqueId.filter(id -> !id.matches("\\d{1,10}")).isPresent()) {
      throw new BadInputException("a clique ID is not a number");
    }
    return health()
        .member(
            Excerpt.line(status),
            value(QueryField.CLUSTER_UUID).map(uuid -> uuid.toLowerCase(Locale.ROOT)).orElse(null),
            cliqueId.map(Long::valueOf).orElse(null));
  }

  private FabricHealth health() {
    var answers = new EnumMap<FabricHealth.Flag, Boolean>(FabricHealth.Flag.class);
    for (FabricHealth.Flag flag : FabricHealth.Flag.values()) {
      Optional<Boolean> answer =
          switch (flag) {
            case LIMITED_BANDWIDTH -> says(QueryField.BANDWIDTH, "Degraded");
            case ROUTE_RECOVERY -> says(QueryField.ROUTE_RECOVERY, "True");
            case ROUTE_UNHEALTHY -> says(QueryField.ROUTE_UNHEALTHY, "True");
            case ACCESS_TIMEOUT_RECOVERY -> says(QueryField.ACCESS_TIMEOUT_RECOVERY, "True");
            case MISCONFIGURED -> says(QueryField.MISCONFIGURATION, "None").map(none -> !none);
            case NO_PARTITION -> says(QueryField.PARTITION_ASSIGNED, "False");
          };
      answer.ifPresent(holds -> answers.put(flag, holds));
    }
    FabricMember.Health summary =
        switch (value(QueryField.SUMMARY).orElse("").toLowerCase(Locale.ROOT)) {
          case "healthy" -> FabricMember.Health.HEALTHY;
          case "unhealthy" -> FabricMember.Health.UNHEALTHY;
          case "limited capacity" -> FabricMember.Health.LIMITED;
          default -> null;
        };
    return new FabricHealth(summary, answers);
  }

  private Optional<String> value(QueryField field) {
    return Optional.ofNullable(values.get(field))
        .map(Excerpt::line)
        .filter(NO_VALUE.asMatchPredicate().negate());
  }

  private Optional<Boolean> says(QueryField field, String word) {
    return value(field).map(word::equalsIgnoreCase);
  }

  private @Nullable Integer number(QueryField field) {
    return value(field)
        .map(SMALL_NUMBER::matcher)
        .filter(Matcher::matches)
        .map(found -> Integer.valueOf(found.group(1)))
        .orElse(null);
  }
}
