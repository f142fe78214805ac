// Puts the page together.

const goField = /** @type {HTMLInputElement} */ (byId("go-rank"));

function showJob() {
    const hosts = new Set(ranks.host.filter(Boolean)).size;
    const size = counted(rankCount, "rank") + (hosts > 1 ? ` on ${counted(hosts, "host")}` : "");
    byId("job").textContent = joined(" \u00b7 ", job.program, size);
    byId("date").textContent = job.date;
    byId("writer").textContent =
        `Made by ${job.writer}. Keys: g goes to a rank, i to the selected rank's panel, / to the queue filter.`;
    document.title = `${job.verdict}: ${job.summary}`;
}

function watchKeys() {
    goField.max = String(rankCount - 1);
    goField.placeholder = `0-${goField.max}`;
    goField.addEventListener("focus", () => goField.select());
    byId("go").addEventListener("submit", event => {
        event.preventDefault();
        selectRank(goField.valueAsNumber);
        goField.select();
    });
    const shortcuts = new Map([["g", goField], ["i", byId("rank-panel")], ["/", filterField("text")]]);
    document.addEventListener("keydown", event => {
        const target = shortcuts.get(event.key);
        const isTyping = event.target instanceof Element && event.target.matches("#filters input, select");
        if (target && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) {
            event.preventDefault();
            target.focus();
        }
    });
}

byId("page").hidden = false;
showJob();
showFindings();
showGraph();
showSource();
showStacks();
showTimeline();
watchFilters();
restoreView();
watchKeys();
byId("plain").hidden = true;
watchAddress();
