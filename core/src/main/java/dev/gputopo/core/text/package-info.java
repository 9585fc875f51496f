/** Turns the bytes that people save or pipe into text. */
@NullMarked
package dev.gputopo.core.text;

import org.jspecify.annotations.NullMarked;
