package dev.gputopo.core.text;

import com.fasterxml.jackson.core.ErrorReportConfiguration;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamWriteConstraints;
import com.fasterxml.jackson.core.io.ContentReference;
import com.fasterxml.jackson.core.io.IOContext;
import com.fasterxml.jackson.core.json.ByteSourceJsonBootstrapper;
import com.fasterxml.jackson.core.util.BufferRecycler;
import dev.gputopo.core.BadInputException;
import java.io.ByteArrayInputStream;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.SequenceInputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Pattern;

/**
 * A decoded input.
 *
 * @param name what to call it in a message
 * @param text its content, without a byte-order mark and with LF line ends
 */
public record TextFile(String name, String text) {
  public static final int MAX_BYTES = 8 << 20;
  private static final long MAX_LEADING_NULS = 2L << 30;
  private static final Pattern LINE_END = Pattern.compile("\\r+\\n?|[\\u0085\\u2028\\u2029]");

  public static TextFile read(Path path) {
    try (InputStream in = Files.newInputStream(path)) {
      return read(path.toString(), in);
    } catch (IOException e) {
      throw unreadable(path.toString(), e);
    }
  }

  public static BadInputException unreadable(String name, IOException cause) {
    return new BadInputException(
        name
            + ": "
            + switch (cause) {
              case NoSuchFileException _ -> "no such file";
              case AccessDeniedException _ -> "permission denied";
              default -> cause.getMessage();
            },
        cause);
  }

  /** Stops reading at the limit, so an endless stream is refused as quickly as a large file. */
  public static TextFile read(String name, InputStream in) throws IOException {
    byte[] bytes = in.readNBytes(MAX_BYTES + 1);
    if (bytes.length > MAX_BYTES) {
      throw new BadInputException(name + ": larger than the limit of 8 MiB");
    }
    try {
      String text = decode(bytes);
      return new TextFile(name, LINE_END.matcher(text).replaceAll("\n"));
    } catch (CharConversionException e) {
      throw notText(name, e);
    }
  }

  /**
   * Decodes the bytes and drops NULs. A console log can have NULs, and so can UTF-16 that starts
   * with a symbol.
   */
  public static String decode(byte[] bytes) throws IOException {
    return reader(afterLeadingNuls(new ByteArrayInputStream(bytes)))
        .readAllAsString()
        .replaceAll("^\uFEFF|\0", "");
  }

  /**
   * Skips the run of NUL bytes that logrotate's {@code copytruncate} leaves. Fewer than four are
   * kept, because encoded text can start with up to three.
   */
  public static InputStream afterLeadingNuls(InputStream in) throws IOException {
    var zeros = new byte[1 << 16];
    var block = new byte[zeros.length];
    for (long skipped = 0; skipped < MAX_LEADING_NULS; skipped += block.length) {
      int length = in.readNBytes(block, 0, block.length);
      int text = Arrays.mismatch(block, 0, length, zeros, 0, zeros.length);
      if (text >= 0) {
        int from = skipped + text < 4 ? 0 : text;
        return new SequenceInputStream(new ByteArrayInputStream(block, from, length - from), in);
      }
    }
    throw new BadInputException(
        "it starts with more NUL bytes than the limit of 2 GiB, so it is not a log");
  }

  /** Returns the error for an input that {@link #reader} cannot decode. */
  public static BadInputException notText(String name, CharConversionException cause) {
    return new BadInputException(name + ": not text in UTF-8, UTF-16 or UTF-32", cause);
  }

  /** Decodes UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. It sets no size limit. */
  public static Reader reader(InputStream in) throws IOException {
    var context =
        new IOContext(
            StreamReadConstraints.defaults(),
            StreamWriteConstraints.defaults(),
            ErrorReportConfiguration.defaults(),
            new BufferRecycler(),
            ContentReference.unknown(),
            false);
    var decoder = new ByteSourceJsonBootstrapper(context, in);
    decoder.detectEncoding();
    return decoder.constructReader();
  }
}
