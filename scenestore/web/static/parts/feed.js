// A list that grows as it is scrolled. Its button does the same for those who do not scroll.

const AHEAD = "800px";

/** `read(offset, limit)` gives a page of items, which have ids; `add` is handed those that are new. */
export function feed({ button, size, read, add }) {
  const seen = new Set();
  let isReading = false;
  const watcher = new IntersectionObserver(([entry]) => entry.isIntersecting && self.next(), { rootMargin: AHEAD });
  const self = {
    offset: 0,
    isDone: false,
    async next(limit = size) {
      if (isReading) return;
      isReading = true;
      try {
        const items = await read(self.offset, limit);
        self.offset += items.length;
        button.hidden = self.isDone = items.length < limit;
        // An ingest moves items between pages.
        add(items.filter((item) => !seen.has(item.id) && seen.add(item.id)));
        // Watching anew reports a button that is still in view.
        watcher.disconnect();
        watcher.observe(button);
      } finally {
        isReading = false;
      }
    },
    /** Reads the first page again, and adds what it has gained. */
    again() {
      if (isReading) return;
      self.offset = 0;
      return self.next();
    },
  };
  button.onclick = () => self.next();
  return self;
}
