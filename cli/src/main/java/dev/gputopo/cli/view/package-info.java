/** How results are shown. */
@NullMarked
package dev.gputopo.cli.view;

import org.jspecify.annotations.NullMarked;
