import { showListPage } from "./list-page.js";
import { showPanelPage } from "./panel-page.js";

const { base: mountPrefix = "", panel: panelId } = document.body.dataset;
if (panelId) showPanelPage(mountPrefix, panelId);
else showListPage(mountPrefix);
