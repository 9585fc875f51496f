package dev.gputopo.diagnosis.read.log;

import java.util.List;

/** Reads a table or a report whose lines have no keyword. One of its rules opens it. */
interface SectionReader {
  List<LineRule> rules();

  /** Returns whether the section is being read. While it is, {@link #take} gets every line. */
  boolean isOpen();

  void take(LogLine line);
}
