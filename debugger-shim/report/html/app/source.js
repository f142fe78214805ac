// Shows the source lines that the findings name, and the lines around any one location.

const LINES_AROUND = 3;

/** @typedef {{text: string, isCause: boolean}} Mark what to say beside a line */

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
 * @param {Map<number, Mark[]>} marks by line; these lines are shown with those around them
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
        const own = marks.get(line) || [];
        const pills = own.map(mark => make("span", mark.isCause ? "pill bad" : "pill", mark.text));
        const row = sourceLine(String(line), file.lines[line].slice(indent), ...pills);
        row.classList.toggle("marked", marks.has(line));
        row.classList.toggle("bad", own.some(mark => mark.isCause));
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
    const { file, line } = job.locations[location] || {};
    if (file === undefined || !line || job.files[file].unreadReason) {
        return text && make("span", "soft", text);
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
    /** @type {Map<number, Map<number, Mark[]>>} */
    const marksByFile = new Map();
    const rows = [...job.findings.flatMap(finding => finding.evidence), ...job.positions];
    for (const item of rows.filter(row => row.kind !== "earlier")) {
        partingFrames(item.path, item.sharedCallers).forEach((location, depth) => {
            const { file, line } = job.locations[location] || {};
            const mark = { text: depth > 0 ? `called here by ${item.who}` : item.who, isCause: item.isCause };
            if (file !== undefined && line !== undefined) {
                /** @type {Map<number, Mark[]>} */
                const marks = marksByFile.get(file) || new Map();
                const others = (marks.get(line) || []).filter(other => other.text !== mark.text);
                marksByFile.set(file, marks.set(line, [...others, mark]));
            }
        });
    }
    const cards = [...marksByFile].map(([file, marks]) =>
        make("div", "file card", make("h3", "", job.files[file].name), excerpt(job.files[file], marks)));
    const hasLines = job.locations.some(location => location && location.line);
    const hint = hasLines ? "" : " A program has lines when it is compiled with -g.";
    const none = `No finding names a source line.${hint}`;
    fill(byId("source-files"), cards.length > 0 ? cards : [make("p", "remark card", none)]);
}
