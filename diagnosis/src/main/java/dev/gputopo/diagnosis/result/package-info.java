/** What a diagnosis says. */
@NullMarked
package dev.gputopo.diagnosis.result;

import org.jspecify.annotations.NullMarked;
