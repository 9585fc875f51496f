/** The tour that {@code gputopo demo} gives. */
@NullMarked
package dev.gputopo.cli.demo;

import org.jspecify.annotations.NullMarked;
