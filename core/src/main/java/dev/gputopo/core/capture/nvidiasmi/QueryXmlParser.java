package dev.gputopo.core.capture.nvidiasmi;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.capture.paste.XmlFragment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;

/** Reads {@code nvidia-smi -q -x}. */
public final class QueryXmlParser {
  private static final String ROOT = "nvidia_smi_log";

  private QueryXmlParser() {}

  public static List<QueryOutput> findAll(String text) {
    int start = text.indexOf("<" + ROOT + ">");
    return start < 0
        ? List.of()
        : List.of(
            XmlFragment.read(
                text, start, ROOT, QueryXmlParser::withoutProcesses, QueryXmlParser::read));
  }

  /**
   * Removes the process lists, because nvidia-smi does not escape process names. Their line ends
   * are kept so that line numbers stay right.
   */
  static String withoutProcesses(String xml) {
    var kept = new StringBuilder();
    int from = 0;
    for (int start = xml.indexOf("<processes>");
        start >= 0;
        start = xml.indexOf("<processes>", from)) {
      int close = xml.indexOf("</processes>", start);
      int end = close < 0 ? xml.length() : close + "</processes>".length();
      kept.append(xml, from, start)
          .repeat('\n', (int) xml.substring(start, end).lines().count() - 1);
      from = end;
    }
    return kept.append(xml, from, xml.length()).toString();
  }

  private static QueryOutput read(XMLStreamReader xml, int firstLine) throws XMLStreamException {
    var gpus = new ArrayList<QueriedGpu>();
    var open = new ArrayDeque<String>();
    String attached = "";
    while (xml.hasNext()) {
      int event = xml.next();
      if (event == XMLStreamConstants.END_ELEMENT) {
        open.pop();
      } else if (event == XMLStreamConstants.START_ELEMENT) {
        int line = firstLine + xml.getLocation().getLineNumber() - 1;
        String name = xml.getLocalName();
        Optional<QueryField> field = QueryField.inXml(requireNonNullElse(open.peek(), ""), name);
        if (field.isPresent() && !gpus.isEmpty()) {
          gpus.getLast().values().putIfAbsent(field.get(), xml.getElementText().strip());
        } else if (name.equals("attached_gpus")) {
          attached = xml.getElementText().strip();
        } else {
          XmlFragment.checkDepth(open.size(), line);
          if (name.equals("gpu") && open.size() == 1) {
            QueryOutput.add(
                gpus,
                new QueriedGpu(line, requireNonNullElse(xml.getAttributeValue(null, "id"), "")));
          }
          open.push(name);
        }
      }
    }
    return QueryOutput.of(firstLine, attached, gpus);
  }
}
