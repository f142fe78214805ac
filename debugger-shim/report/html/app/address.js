// Keeps the selected rank and the queue filter in the URL's fragment, as in `#queues&rank=3&tag=7`, so that
// Reload, Back and a copied link show the same view.

const FILTER_NAMES = ["class", "ranks", "queue", "peer", "tag", "text"];

/** @type {?number} null until the reader selects one */
let selectedRank = null;

function addressParts() {
    return new URLSearchParams(window.location.hash.slice(1));
}

/**
 * @param {"pushState" | "replaceState"} method
 * @param {string} section
 */
function saveView(method, section = "") {
    const parts = new URLSearchParams(selectedRank === null ? {} : { rank: String(selectedRank) });
    for (const name of FILTER_NAMES.filter(field => filterField(field).value)) {
        parts.set(name, filterField(name).value);
    }
    const address = new URL(window.location.href);
    address.hash = joined("&", section, parts.toString());
    if (address.href !== window.location.href) {
        history[method](null, "", address.href);
    }
}

/** Returns the rank that the top of the page is about. */
function firstRank() {
    const [row] = job.findings.flatMap(finding => finding.evidence);
    return row ? row.first : job.anomalies.length > 0 ? job.anomalies[job.anomalies.length - 1].rank : 0;
}

/** @param {?number} rank */
function setSelectedRank(rank) {
    selectedRank = rank;
    goField.value = rank === null ? "" : String(rank);
    showRank(rank === null ? firstRank() : rank);
}

function restoreView() {
    const parts = addressParts(), rank = parts.get("rank") || "";
    setSelectedRank(/^\d+$/.test(rank) && Number(rank) < rankCount ? Number(rank) : null);
    for (const name of FILTER_NAMES) {
        filterField(name).value = parts.get(name) || "";
    }
    showQueues();
}

/** @param {string} id */
function goToSection(id) {
    saveView("pushState", id);
    byId(id).focus({ preventScroll: true });
    byId(id).scrollIntoView();
}

function watchAddress() {
    window.addEventListener("popstate", restoreView);
    // After Reload or Back, the browser itself returns to where the reader was.
    const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    const isNewVisit = !navigation || navigation.type === "navigate";
    document.querySelectorAll("nav a").forEach(link => {
        const id = String(link.getAttribute("href")).slice(1);
        byId(id).tabIndex = -1;
        link.addEventListener("click", event => {
            event.preventDefault();
            goToSection(id);
        });
        if (isNewVisit && addressParts().get(id) === "") {
            byId(id).scrollIntoView();
        }
    });
}
