/** Runs {@code probe network} as a Job that is shaped like the user's pod. */
@NullMarked
package dev.gputopo.cli.network;

import org.jspecify.annotations.NullMarked;
