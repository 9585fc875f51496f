package dev.gputopo.core.text;

import dev.gputopo.core.BadInputException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A decoded input.
 *
 * @param name what to call it in a message
 * @param text its content, without a byte-order mark and with LF line ends
 */
public record TextFile(String name, String text) {
  public static final int MAX_BYTES = 8 << 20;
  private static final Pattern LINE_END = Pattern.compile("\\r+\\n?|[\\u0085\\u2028\\u2029]");
  private static final int SNIFFED_BYTES = 4096;

  public static TextFile read(Path path) {
    try (InputStream in = Files.newInputStream(path)) {
      return read(path.toString(), in);
    } catch (NoSuchFileException e) {
      throw new BadInputException(path + ": no such file", e);
    } catch (AccessDeniedException e) {
      throw new BadInputException(path + ": permission denied", e);
    } catch (IOException e) {
      throw new BadInputException(path + ": " + e.getMessage(), e);
    }
  }

  /** Stops reading at the limit, so an endless stream is refused as quickly as a large file. */
  public static TextFile read(String name, InputStream in) throws IOException {
    byte[] bytes = in.readNBytes(MAX_BYTES + 1);
    if (bytes.length > MAX_BYTES) {
      throw new BadInputException(name + ": larger than the limit of 8 MiB");
    }
    String text = new String(bytes, charsetOf(bytes));
    String unmarked = text.startsWith("\uFEFF") ? text.substring(1) : text;
    return new TextFile(name, LINE_END.matcher(unmarked).replaceAll("\n"));
  }

  private static Charset charsetOf(byte[] bytes) {
    if (startsWith(bytes, 0xFF, 0xFE, 0, 0)) {
      return StandardCharsets.UTF_32LE;
    }
    if (startsWith(bytes, 0, 0, 0xFE, 0xFF)) {
      return StandardCharsets.UTF_32BE;
    }
    if (startsWith(bytes, 0xFF, 0xFE) || mostlyZeroFrom(1, bytes)) {
      return StandardCharsets.UTF_16LE;
    }
    if (startsWith(bytes, 0xFE, 0xFF) || mostlyZeroFrom(0, bytes)) {
      return StandardCharsets.UTF_16BE;
    }
    return StandardCharsets.UTF_8;
  }

  private static boolean startsWith(byte[] bytes, int... mark) {
    return bytes.length >= mark.length
        && IntStream.range(0, mark.length).allMatch(i -> bytes[i] == (byte) mark[i]);
  }

  /** In UTF-16 without a mark, every other byte of ASCII text is zero. */
  private static boolean mostlyZeroFrom(int first, byte[] bytes) {
    int pairs = Math.min(bytes.length, SNIFFED_BYTES) / 2;
    return IntStream.range(0, pairs).filter(i -> bytes[2 * i + first] == 0).count() * 2 > pairs;
  }
}
