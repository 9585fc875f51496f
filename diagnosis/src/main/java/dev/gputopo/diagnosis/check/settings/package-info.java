/** Checks of variables, commands and pod specs. */
@NullMarked
package dev.gputopo.diagnosis.check.settings;

import org.jspecify.annotations.NullMarked;
