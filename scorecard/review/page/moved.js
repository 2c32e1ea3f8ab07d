"use strict";

// A tab that showed the desk before it was started again goes to the address that a newer tab has stored.
const address = history.state?.addressKey && JSON.parse(localStorage.getItem(history.state.addressKey));
if (address && address !== location.pathname) {
  history.replaceState(history.state, "", address);
  location.reload();
}
