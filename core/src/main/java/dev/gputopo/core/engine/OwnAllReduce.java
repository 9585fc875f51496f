package dev.gputopo.core.engine;

import java.util.regex.Pattern;

/**
 * An engine's all-reduce that uses P2P, and that gputopo cannot turn off. Older releases exit on
 * its switch, so the user is told and nothing is injected.
 *
 * @param name as a sentence names it
 * @param turnedOff finds its switch in a command line
 * @param step how the user turns it off
 * @param needsHopper whether it runs only on compute capability 9.0 and 10.x
 */
public record OwnAllReduce(String name, Pattern turnedOff, String step, boolean needsHopper) {}
