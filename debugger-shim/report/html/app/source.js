// Shows the source lines that the findings name, and the lines around any one location.

const LINES_AROUND = 3;

/**
 * @param {string} number
 * @param {string} code
 * @param {...HTMLElement} labels
 */
function sourceLine(number, code, ...labels) {
    return make("div", "line", make("span", "number", number),
        make("div", "text", make("span", "code", code), ...labels));
}

/**
 * @param {SourceFile} file
 * @param {Map<number, Evidence[]>} marks the lines to show, and what to say beside each
 */
function excerpt(file, marks) {
    if (file.unreadReason) {
        return make("p", "remark", `${file.name} is not shown: ${file.unreadReason}`);
    }
    const marked = [...marks.keys()];
    const shown = Object.keys(file.lines).map(Number)
        .filter(line => marked.some(mark => Math.abs(mark - line) <= LINES_AROUND));
    if (shown.length === 0) {
        return make("p", "remark", `${file.name} has no such line`);
    }
    const indent = Math.min(...shown.map(line => file.lines[line].search(/\S/)).filter(column => column >= 0));
    const rows = shown.flatMap((line, i) => {
        const evidence = marks.get(line) || [];
        const pills = [...new Set(evidence.map(item => item.who))].map(who =>
            make("span", evidence.some(item => item.who === who && item.isCause) ? "pill bad" : "pill", who));
        const row = sourceLine(String(line), file.lines[line].slice(indent), ...pills);
        row.classList.toggle("marked", marks.has(line));
        row.classList.toggle("bad", evidence.some(item => item.isCause));
        return i > 0 && shown[i - 1] < line - 1 ? [sourceLine("\u22ee", ""), row] : [row];
    });
    const element = make("div", "excerpt", ...rows);
    element.style.setProperty("--digits", `${String(shown[shown.length - 1]).length}ch`);
    return element;
}

/** @param {number} location */
function excerptAround(location) {
    const { file, line } = job.locations[location] || {};
    return file === undefined || line === undefined ? null : excerpt(job.files[file], new Map([[line, []]]));
}

/**
 * Returns a link that shows or hides the location's source lines below the link's row.
 * @param {number} location
 */
function sourceLink(location, text = locationText(location)) {
    const { file } = job.locations[location] || {};
    if (file === undefined || job.files[file].unreadReason) {
        return make("span", "soft", text);
    }
    /** @type {?HTMLElement} */
    let open = null;
    const link = button("link", () => {
        const row = /** @type {Element} */ (link.closest("tr, .frame"));
        if (open) {
            open.remove();
            open = null;
        } else {
            open = excerptAround(location);
            if (row instanceof HTMLTableRowElement) {
                open = make("tr", "", Object.assign(make("td", "quote", open), { colSpan: row.cells.length }));
            }
            row.after(open || "");
        }
        link.setAttribute("aria-expanded", String(open !== null));
    }, text);
    link.setAttribute("aria-expanded", "false");
    return link;
}

function showSource() {
    /** @type {Map<number, Map<number, Evidence[]>>} */
    const marksByFile = new Map();
    const rows = [...job.findings.flatMap(finding => finding.evidence), ...job.positions];
    for (const item of rows.filter(row => row.kind !== "earlier")) {
        for (const location of partingFrames(item.path, item.sharedCallers)) {
            const { file, line } = job.locations[location] || {};
            if (file !== undefined && line !== undefined) {
                const marks = marksByFile.get(file) || new Map();
                marksByFile.set(file, marks.set(line, [...marks.get(line) || [], item]));
            }
        }
    }
    const cards = [...marksByFile].map(([file, marks]) =>
        make("div", "file card", make("h3", "", job.files[file].name), excerpt(job.files[file], marks)));
    const hasLines = job.locations.some(location => location && location.line);
    const hint = hasLines ? "" : " A program has lines when it is compiled with -g.";
    const none = `No finding names a source line.${hint}`;
    fill(byId("source-files"), cards.length > 0 ? cards : [make("p", "remark card", none)]);
}
