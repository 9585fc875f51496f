package dev.gputopo.core.capture.paste;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import java.io.StringReader;
import java.util.function.UnaryOperator;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;

/** Parses one XML element inside a paste. Nothing before it is parsed, so no DTD or entity is. */
public final class XmlFragment {
  private static final int MAX_DEPTH = 32;

  /** Reads the element, which starts on {@code firstLine} of the paste. */
  public interface Parser<T> {
    T read(XMLStreamReader xml, int firstLine) throws XMLStreamException;
  }

  private XmlFragment() {}

  /** {@code repair} gets the element's text before it is parsed, and must keep its line ends. */
  public static <T> T read(
      String text, int start, String root, UnaryOperator<String> repair, Parser<T> parser) {
    int firstLine = (int) text.substring(0, start + 1).lines().count();
    String close = "</" + root + ">";
    int end = text.indexOf(close, start);
    if (end < 0) {
      throw BadInputException.atLine(
          firstLine, "<" + root + "> is never closed; the XML is truncated");
    }
    XMLInputFactory factory = XMLInputFactory.newDefaultFactory();
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    factory.setProperty(XMLInputFactory.IS_SUPPORTING_EXTERNAL_ENTITIES, false);
    String xml = repair.apply(text.substring(start, end + close.length())).replace('\u00a0', ' ');
    try {
      return parser.read(factory.createXMLStreamReader(new StringReader(xml)), firstLine);
    } catch (XMLStreamException e) {
      int line = e.getLocation() == null ? 1 : e.getLocation().getLineNumber();
      String cause = String.valueOf(e.getMessage()).replaceFirst("(?s).*?Message: ", "");
      throw BadInputException.atLine(
          firstLine + line - 1, "the XML is damaged: " + Excerpt.line(cause));
    }
  }

  /** Throws if an element with {@code depth} ancestors is nested too deeply. */
  public static void checkDepth(int depth, int line) {
    if (depth == MAX_DEPTH) {
      throw BadInputException.atLine(
          line, "the XML is nested deeper than the limit of " + MAX_DEPTH);
    }
  }
}
