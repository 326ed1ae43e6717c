/** Arriving at the static site. Not a module, for browsers run none in a page opened as a file. */

if (location.protocol === "file:") {
  document.querySelector("#unserved")?.removeAttribute("hidden");
} else if (document.querySelector("#signpost")) {
  const links = [...document.querySelectorAll("a")];
  const wishes = [...navigator.languages, "en"].map((wish) => wish.split("-")[0]);
  const offers = wishes.flatMap((code) => links.filter(({ hreflang }) => hreflang === code));
  location.replace(offers[0].href);
}
