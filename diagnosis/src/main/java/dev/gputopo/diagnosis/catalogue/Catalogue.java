package dev.gputopo.diagnosis.catalogue;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.gputopo.core.hardware.XidCatalog;
import dev.gputopo.core.tuning.Variables;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Loads the catalogue's files. The README beside them describes their format. */
public final class Catalogue {
  private static final List<String> FILES =
      List.of(
          "gpu",
          "fabric",
          "engine",
          "memory",
          "p2p",
          "settings",
          "network",
          "pairs",
          "hang",
          "job",
          "release",
          "cluster");
  private static final Map<String, CatalogueEntry> FINDINGS = load(FILES);
  private static final Map<String, CatalogueEntry> NOT_CHECKED = load(List.of("not-checked"));

  private Catalogue() {}

  /** Returns the entries for findings, in the order in which their patterns are tried. */
  public static Collection<CatalogueEntry> findings() {
    return FINDINGS.values();
  }

  public static Collection<CatalogueEntry> notChecked() {
    return NOT_CHECKED.values();
  }

  public static CatalogueEntry finding(String key) {
    return requireNonNull(FINDINGS.get(key), key);
  }

  public static CatalogueEntry notChecked(String key) {
    return requireNonNull(NOT_CHECKED.get(key), key);
  }

  /**
   * Returns the entry's variants that have a {@code use-if}. Such a variant replaces the entry when
   * its condition holds.
   */
  public static Stream<CatalogueEntry> variantsOf(CatalogueEntry entry) {
    return (entry.kind() == CatalogueEntry.Kind.NOT_CHECKED ? notChecked() : findings())
        .stream()
            .filter(
                other ->
                    !other.all("use-if").isEmpty() && other.key().startsWith(entry.key() + "."));
  }

  private static Map<String, CatalogueEntry> load(List<String> files) {
    var entries = new LinkedHashMap<String, CatalogueEntry>();
    for (String file : files) {
      try (InputStream in = requireNonNull(Catalogue.class.getResourceAsStream(file + ".txt"))) {
        Stream.of(new String(in.readAllBytes(), UTF_8).split("\n\\[", -1))
            .skip(1)
            .map(text -> parse(text, entries))
            .forEach(
                entry -> {
                  if (entries.put(entry.key(), entry) != null) {
                    throw new IllegalStateException(entry.key() + " is defined twice");
                  }
                });
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return Collections.unmodifiableMap(entries);
  }

  private static CatalogueEntry parse(String text, Map<String, CatalogueEntry> earlier) {
    String key = text.substring(0, text.indexOf(']'));
    var fields = new HashMap<String, List<String>>();
    text.lines()
        .skip(1)
        .filter(line -> !line.isBlank() && !line.startsWith("#"))
        .map(line -> line.split(": ", 2))
        .forEach(
            field ->
                fields
                    .computeIfAbsent(field[0], _ -> new ArrayList<>())
                    .add(field[0].equals("match") ? withLists(field[1]) : field[1]));
    if (key.contains(".")) {
      CatalogueEntry base = requireNonNull(earlier.get(key.substring(0, key.indexOf('.'))), key);
      Stream.of("kind", "cause", "next")
          .filter(base.fields()::containsKey)
          .forEach(field -> fields.putIfAbsent(field, base.all(field)));
    }
    String kind = fields.getOrDefault("kind", List.of("not_checked")).getFirst();
    return new CatalogueEntry(
        key, CatalogueEntry.Kind.valueOf(kind.toUpperCase(Locale.ROOT)), fields);
  }

  private static String withLists(String pattern) {
    String expanded = pattern.replace("<SHARED_VARIABLES>", Variables.sharedByRanks());
    for (XidCatalog group : XidCatalog.values()) {
      if (pattern.contains("<" + group + ">")) {
        expanded =
            expanded.replace(
                "<" + group + ">", group.numbers().mapToObj(String::valueOf).collect(joining("|")));
      }
    }
    return expanded;
  }
}
