// The panel owns the connection and the engine, so the browser may stop this worker at any time.
void chrome.sidePanel.setPanelBehavior({ openPanelOnActionClick: true });
