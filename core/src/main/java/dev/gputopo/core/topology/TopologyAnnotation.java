package dev.gputopo.core.topology;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.exc.ValueInstantiationException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.gputopo.core.BadInputException;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of a topology. It has no timestamp and nothing that changes with load, so an
 * unchanged node causes no write.
 */
public final class TopologyAnnotation {
  /**
   * The format's version. Raise it only for a change that an older reader would misread, not for
   * new fields.
   */
  public static final int VERSION = 1;

  /** Kubernetes allows 256 KiB for all of an object's annotations together. */
  public static final int MAX_LENGTH = 224 << 10;

  private static final String UNKNOWN_CELL = "?";
  private static final ObjectMapper JSON =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder().maxNestingDepth(32).build())
                  .build())
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .defaultPropertyInclusion(
              JsonInclude.Value.construct(
                  JsonInclude.Include.NON_EMPTY, JsonInclude.Include.ALWAYS))
          .build();

  record Document(
      int version,
      @Nullable Vendor vendor,
      @Nullable List<Gpu> gpus,
      @Nullable List<StoredNic> nics,
      @Nullable List<List<Integer>> links,
      @Nullable List<String> paths,
      @Nullable List<String> p2p,
      @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean nvswitch,
      @Nullable Fabric fabric,
      @Nullable Imex imex,
      @Nullable List<Integer> imexChannels,
      @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean wsl2,
      @Nullable List<String> faults,
      @Nullable JsonNode allReduce) {}

  record StoredNic(
      @Nullable String name,
      @Nullable String paths,
      @Nullable List<Nic.Port> activePorts,
      @Nullable List<Nic.PortStatus> ports) {}

  private TopologyAnnotation() {}

  public static String write(NodeTopology topology) {
    PairTable<Integer> links = topology.links();
    var document =
        new Document(
            VERSION,
            topology.vendor(),
            topology.gpus().stream().map(Gpu::steady).toList(),
            topology.nics().stream()
                .map(
                    nic ->
                        new StoredNic(
                            nic.name(), writeRow(nic.paths()), nic.activePorts(), nic.ports()))
                .toList(),
            links == null ? null : links.rows(),
            writeTable(topology.paths(), PciePath.UNKNOWN),
            writeTable(topology.p2p(), P2pStatus.UNKNOWN),
            topology.nvswitch(),
            topology.fabric(),
            topology.imex(),
            topology.imexChannels(),
            topology.wsl2(),
            topology.faults(),
            topology.allReduce() == null ? null : JSON.valueToTree(topology.allReduce()));
    return withinLimit(JSON.valueToTree(document).toString());
  }

  public static NodeTopology read(String json) {
    try {
      JsonNode tree = JSON.readTree(withinLimit(json));
      // The version is checked first, because another version's fields may have different types.
      Validation.that(tree.path("version").isInt(), "the topology has no version");
      int version = tree.path("version").intValue();
      Validation.that(
          version == VERSION,
          "the topology has version " + version + ", and this release reads " + VERSION);
      return toModel(JSON.treeToValue(tree, Document.class));
    } catch (ValueInstantiationException e) {
      throw e.getCause() instanceof BadInputException cause
          ? cause
          : new BadInputException("the topology has an invalid entry", e);
    } catch (JsonMappingException e) {
      throw new BadInputException("the topology has a field of the wrong type or value", e);
    } catch (JsonProcessingException e) {
      throw new BadInputException("the topology is not valid JSON, or is nested too deeply", e);
    }
  }

  private static NodeTopology toModel(Document document) {
    List<Gpu> gpus = Validation.entries(document.gpus());
    Validation.that(gpus.size() <= NodeTopology.MAX_GPUS, "the topology has too many GPUs");
    List<List<Integer>> links = document.links();
    return new NodeTopology(
        Validation.present(document.vendor(), "the vendor"),
        gpus,
        Validation.entries(document.nics()).stream().map(TopologyAnnotation::toModel).toList(),
        links == null
            ? null
            : new PairTable<>(Validation.entries(links).stream().map(Validation::entries).toList()),
        readTable(document.paths(), gpus.size(), PciePath.UNKNOWN),
        readTable(document.p2p(), gpus.size(), P2pStatus.UNKNOWN),
        document.nvswitch(),
        document.fabric(),
        document.imex(),
        Validation.entries(document.imexChannels()),
        document.wsl2(),
        Validation.entries(document.faults()),
        readAllReduce(document.allReduce()));
  }

  /**
   * A result that this release cannot read counts as none, and the rest of the node still holds.
   */
  private static @Nullable AllReduce readAllReduce(@Nullable JsonNode stored) {
    try {
      return stored == null ? null : JSON.treeToValue(stored, AllReduce.class);
    } catch (JsonProcessingException e) {
      return null;
    }
  }

  private static Nic toModel(StoredNic nic) {
    return new Nic(
        Validation.present(nic.name(), "a NIC's name"),
        readRow(Validation.present(nic.paths(), "a NIC's paths"), PciePath.UNKNOWN),
        Validation.entries(nic.activePorts()),
        Validation.entries(nic.ports()));
  }

  private static <E extends Enum<E>> List<String> writeTable(PairTable<E> table, E unknown) {
    return table.pairs().map(table::get).allMatch(unknown::equals)
        ? List.of()
        : table.rows().stream().map(TopologyAnnotation::writeRow).toList();
  }

  private static String writeRow(List<? extends Enum<?>> row) {
    return row.stream().map(Enum::name).collect(joining(" ")).replace("UNKNOWN", UNKNOWN_CELL);
  }

  private static <E extends Enum<E>> PairTable<E> readTable(
      @Nullable List<String> rows, int size, E unknown) {
    return rows == null
        ? PairTable.of(size, _ -> unknown)
        : new PairTable<>(
            Validation.entries(rows).stream().map(row -> readRow(row, unknown)).toList());
  }

  /** A cell that a later release invents reads as unknown. */
  private static <E extends Enum<E>> List<E> readRow(String row, E unknown) {
    List<E> known = List.of(unknown.getDeclaringClass().getEnumConstants());
    return Arrays.stream(row.split(" "))
        .filter(cell -> !cell.isEmpty())
        .map(cell -> known.stream().filter(e -> e.name().equals(cell)).findAny().orElse(unknown))
        .toList();
  }

  private static String withinLimit(String json) {
    Validation.that(
        json.length() <= MAX_LENGTH, "the topology is over the annotation's 224 KiB limit");
    return json;
  }
}
