package dev.gputopo.e2e.support;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Marks a test that only {@code scripts/test --full} runs. */
@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(
    named = "gputopo.full",
    matches = "true",
    disabledReason = "only with --full")
public @interface Full {}
