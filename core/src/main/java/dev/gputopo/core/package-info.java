/** Names and errors that every part of gputopo shares. */
@NullMarked
package dev.gputopo.core;

import org.jspecify.annotations.NullMarked;
