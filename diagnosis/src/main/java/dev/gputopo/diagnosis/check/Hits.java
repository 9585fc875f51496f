package dev.gputopo.diagnosis.check;

import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import dev.gputopo.diagnosis.facts.RankFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Collects what checks report. The values of a hit fill its entry's placeholders, in their order.
 */
public final class Hits {
  private final List<Hit> all;
  private final String subject;
  private final Predicate<String> ignored;

  public Hits() {
    this(new ArrayList<>(), "", _ -> false);
  }

  private Hits(List<Hit> all, String subject, Predicate<String> ignored) {
    this.all = all;
    this.subject = subject;
    this.ignored = ignored;
  }

  /** Returns a view that applies the pod's ignore annotation to each hit that is added. */
  public Hits of(RankFacts pod) {
    return new Hits(all, subject, pod::ignores);
  }

  /** Returns a view that appends {@code part} to the subject of each hit that is added. */
  public Hits about(String part) {
    return new Hits(all, (subject + " " + part).strip(), ignored);
  }

  public Hit add(String key, Object... values) {
    return add(Catalogue.finding(key), values);
  }

  public Hit add(CatalogueEntry entry, Object... values) {
    var hit = new Hit(entry, subject);
    List<String> names = entry.placeholders();
    for (int at = 0; at < Math.min(names.size(), values.length); at++) {
      hit.with(Map.of(names.get(at), String.valueOf(values[at])));
    }
    all.add(ignored.test(hit.id()) ? hit.ignored() : hit);
    return hit;
  }

  public void addIf(boolean found, String key, Object... values) {
    if (found) {
      add(key, values);
    }
  }

  public Hit notChecked(String key, Object... values) {
    return add(Catalogue.notChecked(key), values);
  }

  public void notCheckedIf(boolean open, String key, Object... values) {
    if (open) {
      notChecked(key, values);
    }
  }

  /** Whether an earlier check has named why the job failed or hung. */
  public boolean explainAFailure() {
    return all.stream().anyMatch(Hit::isFirstCause);
  }

  public List<Hit> all() {
    return all;
  }
}
