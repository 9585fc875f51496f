package dev.gputopo.core.launch;

/** What a container's command is known to start. */
public sealed interface Launch {
  /** An engine's server in plain argv: an argument added at the end reaches it. */
  record Server(Engine engine, EngineOptions options) implements Launch {}

  /** Perhaps an engine, but nothing can safely be added. */
  record Unsure(String why) implements Launch {}

  /** No sign of an engine's server. */
  record Other() implements Launch {}
}
