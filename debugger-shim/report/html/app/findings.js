// Shows the verdict and its findings, in the words of the text report.

/** @param {Evidence} line */
function isAtFault(line) {
    return !["waiting", "made", "earlier"].includes(line.label);
}

/**
 * @param {Evidence} line
 * @param {string} text
 */
function evidencePill(line, text) {
    return make("span", isAtFault(line) ? "pill bad" : "pill", text);
}

/** @param {Evidence} line */
function evidenceRow(line) {
    return tableRow(line.label, evidencePill(line, line.label),
        rankLink(line.first, ...breakable(line.who)),
        make("span", "", ...withCommands(line.what)), sourceLink(line.location));
}

/**
 * @param {Finding} finding
 * @param {number} index
 */
function findingCard(finding, index) {
    const lead = `${index > 0 ? "also" : "but"} ${finding.proven ? "deadlocked" : "stalled"}: `;
    return make("article", "finding card",
        (index > 0 || job.verdict === "running") && make("h3", "", lead, finding.headline),
        make("div", "scrolls", make("table", "", ...finding.evidence.map(evidenceRow))),
        make("p", "help", make("b", "", "help:"), make("span", "text", ...withCommands(finding.help)),
            make("code", "soft", finding.cause)));
}

function showFindings() {
    const OPEN_FINDINGS = 3;
    fill(byId("headline"), [make("span", `verdict ${job.verdict}`, `${job.verdict}:`), " ", job.summary]);
    const cards = job.findings.map(findingCard);
    const later = cards.splice(OPEN_FINDINGS);
    const notes = [...job.notes];
    if (job.findingCount > job.findings.length) {
        notes.unshift("`mpiwhy --json` lists " + counted(job.findingCount - job.findings.length, "more finding"));
    }
    if (job.noteCount > job.notes.length) {
        notes.push("`mpiwhy --json` lists " + counted(job.noteCount - job.notes.length, "more note"));
    }
    fill(byId("finding-list"), [
        ...cards,
        later.length > 0 &&
            make("details", "", make("summary", "note", counted(later.length, "more finding")), ...later),
        ...notes.map(note => make("p", "note", make("b", "", "note: "), ...withCommands(note))),
    ]);
}
