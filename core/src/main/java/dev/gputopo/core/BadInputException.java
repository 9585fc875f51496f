package dev.gputopo.core;

/** Input that the user must correct. The message is shown as it is, so it names the cause. */
public final class BadInputException extends RuntimeException {
  public BadInputException(String message) {
    super(message);
  }

  public BadInputException(String message, Throwable cause) {
    super(message, cause);
  }

  public static BadInputException atLine(int line, String cause) {
    return new BadInputException("line " + line + ": " + cause);
  }

  /** Returns this error with the name of its file or object in front of the message. */
  public BadInputException in(String source) {
    return new BadInputException(source + ": " + getMessage(), this);
  }
}
