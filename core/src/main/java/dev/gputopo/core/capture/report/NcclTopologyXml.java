package dev.gputopo.core.capture.report;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.builder.GpuBuilder;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.capture.paste.XmlFragment;
import dev.gputopo.core.topology.BusId;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Pcie;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import org.jspecify.annotations.Nullable;

/** The topology that NCCL and RCCL write to {@code NCCL_TOPO_DUMP_FILE}. */
public final class NcclTopologyXml {
  private static final Pattern OPEN = Pattern.compile("<system\\s+version=");
  private static final String NVSWITCH_CLASS = "0x068000";

  /** One XML element, with its ancestors from the root down. */
  private record Element(int id, String name, Map<String, String> values, List<Element> above) {
    String value(String attribute) {
      return values.getOrDefault(attribute, "");
    }

    Optional<Integer> number(String attribute) {
      return Optional.of(value(attribute)).filter(n -> n.matches("\\d{1,4}")).map(Integer::valueOf);
    }

    Optional<Element> nearest(String kind) {
      return above.reversed().stream().filter(element -> element.name.equals(kind)).findFirst();
    }

    String inherited(String kind, String attribute) {
      return nearest(kind).map(element -> element.value(attribute)).orElse("");
    }
  }

  private final List<Element> gpus = new ArrayList<>();
  private final List<Element> nets = new ArrayList<>();

  /** The link counts of each GPU's element, by the target's bus ID or by the switch's class. */
  private final Map<Integer, Map<String, Integer>> links = new HashMap<>();

  private NcclTopologyXml() {}

  /**
   * Returns the text's topology dump, if any. A cloud provider's topology file has no GPU elements
   * and is skipped.
   */
  public static List<NcclTopologyXml> findAll(String text) {
    Matcher open = OPEN.matcher(text);
    if (!open.find()) {
      return List.of();
    }
    NcclTopologyXml dump =
        XmlFragment.read(text, open.start(), "system", xml -> xml, NcclTopologyXml::read);
    return dump.gpus.isEmpty() ? List.of() : List.of(dump);
  }

  private static NcclTopologyXml read(XMLStreamReader xml, int firstLine)
      throws XMLStreamException {
    var dump = new NcclTopologyXml();
    var open = new ArrayList<Element>();
    for (int id = 0; xml.hasNext(); id++) {
      int event = xml.next();
      if (event == XMLStreamConstants.END_ELEMENT) {
        open.removeLast();
      } else if (event == XMLStreamConstants.START_ELEMENT) {
        XmlFragment.checkDepth(open.size(), firstLine + xml.getLocation().getLineNumber() - 1);
        var values = new HashMap<String, String>();
        for (int i = 0; i < xml.getAttributeCount(); i++) {
          values.put(xml.getAttributeLocalName(i), xml.getAttributeValue(i));
        }
        open.add(new Element(id, xml.getLocalName(), values, List.copyOf(open)));
        dump.add(open.getLast());
      }
    }
    dump.gpus.sort(Comparator.comparing(gpu -> gpu.number("dev").orElse(0)));
    return dump;
  }

  private void add(Element element) {
    // On multi-node NVLink the dump holds the whole clique. Only its first host is read.
    if (!gpus.isEmpty()
        && !element
            .inherited("cpu", "host_hash")
            .equals(gpus.getFirst().inherited("cpu", "host_hash"))) {
      return;
    }
    switch (element.name()) {
      case "gpu" -> gpus.add(element);
      case "net" -> {
        // NCCL lists a TCP interface with port 0.
        if (element.number("port").orElse(0) > 0
            && Nic.NAME.matcher(element.value("name")).matches()) {
          nets.add(element);
        }
      }
      case "nvlink", "xgmi" ->
          element
              .nearest("gpu")
              .ifPresent(
                  gpu ->
                      links
                          .computeIfAbsent(gpu.id(), _ -> new HashMap<>())
                          .merge(
                              element.value("tclass").equals(NVSWITCH_CLASS)
                                  ? NVSWITCH_CLASS
                                  : BusId.normalise(element.value("target")).orElse(""),
                              element.number("count").orElse(1),
                              (a, b) -> Math.min(a + b, Nvlinks.MAX_PER_GPU)));
      default -> {}
    }
    if (gpus.size() > NodeTopology.MAX_GPUS || nets.size() > NodeTopology.MAX_NICS) {
      throw new BadInputException(
          "NCCL's topology is past the limit of %d GPUs and %d NICs"
              .formatted(NodeTopology.MAX_GPUS, NodeTopology.MAX_NICS));
    }
  }

  public TopologyBuilder toBuilder() {
    boolean amd = gpus.getFirst().values().containsKey("gcn");
    var machine = new TopologyBuilder(amd ? Vendor.AMD : Vendor.NVIDIA, gpus.size());
    machine.nvswitch = gpus.stream().anyMatch(gpu -> linksTo(gpu, NVSWITCH_CLASS) > 0);
    for (GpuBuilder gpu : machine.gpus) {
      Element element = gpus.get(gpu.index);
      gpu.busId = busId(element);
      gpu.numaNode = element.nearest("cpu").flatMap(cpu -> cpu.number("numaid")).orElse(null);
      gpu.pcie = element.nearest("pci").map(NcclTopologyXml::pcie).orElse(Pcie.UNKNOWN);
      if (machine.nvswitch) {
        gpu.setNvlinks(
            Collections.nCopies(linksTo(element, NVSWITCH_CLASS), GpuBuilder.UNKNOWN_SPEED), 0);
      }
    }
    machine.links =
        PairTable.of(gpus.size(), pair -> between(gpus.get(pair.low()), gpus.get(pair.high())));
    machine.paths =
        PairTable.of(gpus.size(), pair -> path(gpus.get(pair.low()), gpus.get(pair.high())));
    nets.forEach(
        net ->
            machine.nics.add(
                Nic.of(
                    net.value("name"),
                    gpus.stream().map(gpu -> path(gpu, net)).toList(),
                    List.of())));
    return machine;
  }

  private int between(Element a, Element b) {
    int switched = Math.min(linksTo(a, NVSWITCH_CLASS), linksTo(b, NVSWITCH_CLASS));
    return switched > 0 ? switched : linksTo(a, requireNonNullElse(busId(b), "none"));
  }

  private int linksTo(Element gpu, String target) {
    return Math.min(
        links.getOrDefault(gpu.id(), Map.of()).getOrDefault(target, 0), Nvlinks.MAX_PER_GPU);
  }

  private static @Nullable String busId(Element gpu) {
    return BusId.normalise(gpu.inherited("pci", "busid")).orElse(null);
  }

  /**
   * Reads the link's maximum, which NCCL writes as the most that the card and its slot can do. A
   * virtual machine reports width 0.
   */
  private static Pcie pcie(Element pci) {
    Integer generation = Pcie.generationOf(pci.value("link_speed")).orElse(null);
    return pci.number("link_width")
        .filter(width -> width > 0)
        .map(width -> new Pcie(null, generation, null, width, null, null, null))
        .orElse(Pcie.UNKNOWN);
  }

  private static PciePath path(Element a, Element b) {
    List<Integer> first = route(a);
    List<Integer> second = route(b);
    long shared = first.stream().filter(second::contains).count();
    if (shared < 2) {
      return shared == 0 ? PciePath.SYS : PciePath.PHB;
    }
    return first.size() + second.size() - 2 * shared <= 2 ? PciePath.PIX : PciePath.PXB;
  }

  /** Returns the ids of the device's CPU, the PCIe switches above it, and its own PCI element. */
  private static List<Integer> route(Element device) {
    return device.above().stream()
        .filter(element -> element.name().equals("cpu") || element.name().equals("pci"))
        .map(Element::id)
        .toList();
  }
}
