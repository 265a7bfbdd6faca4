//! What a reader does to a page, in any browser.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::firefox::Firefox;

/// Only a hung browser takes this long.
pub const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, PartialEq)]
pub enum Pointer {
    Hover,
    Click,
    Touch,
}

pub trait Driver {
    fn load(&mut self, address: &str);
    fn resize(&mut self, width: u32);
    /// Returns whether it can.
    fn darken(&mut self) -> bool;
    fn evaluate(&mut self, script: &str) -> Value;
    fn point(&mut self, pointer: Pointer, place: [f64; 2]);
    fn press(&mut self, key: &str);
    fn type_text(&mut self, text: &str);
    /// Errors, messages and requests since the page was loaded, as far as the browser tells them.
    fn complaints(&mut self) -> Vec<String>;
}

/// `None`, after saying so, if there is no such browser.
pub fn find(program: &str) -> Option<PathBuf> {
    let skip = |_: &_| crate::skipping::skip(&format!("there is no `{program}` on PATH, so no page was opened in it"));
    which::which(program).inspect_err(skip).ok()
}

pub struct Browser(pub Box<dyn Driver>);

impl Browser {
    pub fn chromium() -> Option<Self> {
        Some(Self(Box::new(Chromium::launch()?)))
    }

    pub fn firefox() -> Option<Self> {
        Some(Self(Box::new(Firefox::launch()?)))
    }

    pub fn open(&mut self, file: &Path, width: u32) {
        self.0.resize(width);
        self.0.load(&format!("file://{}", file.display()));
        self.assert_well_behaved();
    }

    /// As the one does who is sent the address.
    pub fn reopen(&mut self) {
        let address = self.evaluate("location.href");
        self.0.load(address.as_str().unwrap());
        self.settle();
    }

    pub fn back(&mut self) {
        self.evaluate(
            "new Promise(done => (addEventListener('popstate', () => done(null), {once: true}), history.back()))",
        );
        self.settle();
    }

    pub fn resize(&mut self, width: u32) {
        self.0.resize(width);
        self.settle();
    }

    /// Waits until scrolling and resizing have been seen by the page.
    fn settle(&mut self) {
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        self.0.evaluate(script)
    }

    /// The text of every visible element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.evaluate(&format!("{}.map(found => found.textContent)", visible(selector))))
            .unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    /// Each row of a table, with ` | ` between the cells that have text.
    pub fn rows(&mut self, holder: &str) -> Vec<String> {
        let cells = "[...row.cells].map(cell => cell.textContent).filter(Boolean).join(' | ')";
        serde_json::from_value(
            self.evaluate(&format!("{}.map(row => {cells})", visible(&format!("{holder} tbody tr")))),
        )
        .unwrap()
    }

    /// Whether the top of an element is in the window.
    pub fn is_in_sight(&mut self, selector: &str) -> bool {
        let top = format!("{}[0].getBoundingClientRect().top", visible(selector));
        self.evaluate(&format!("(top => top >= 0 && top < innerHeight - 50)({top})")) == true
    }

    /// Goes to a place in the first element that matches and shows `text`, given as shares of its size.
    pub fn act(&mut self, pointer: Pointer, selector: &str, text: &str, (across, down): (f64, f64)) {
        let target = format!("{}.find(found => found.textContent.includes({}))", visible(selector), json!(text));
        self.evaluate(&format!("{target}.scrollIntoView({{block: 'center'}})"));
        self.settle();
        let place = format!(
            "(box => [box.x + box.width * {across}, box.y + box.height * {down}])({target}.getBoundingClientRect())"
        );
        let place = serde_json::from_value(self.evaluate(&place)).unwrap();
        self.0.point(pointer, place);
        self.settle();
    }

    pub fn point(&mut self, selector: &str, text: &str, place: (f64, f64)) {
        self.act(Pointer::Hover, selector, text, place);
    }

    pub fn click(&mut self, selector: &str, text: &str) {
        self.act(Pointer::Click, selector, text, (0.5, 0.5));
    }

    pub fn press(&mut self, selector: &str, keys: &[&str]) {
        self.evaluate(&format!("{}[0].focus()", visible(selector)));
        keys.iter().for_each(|key| self.0.press(key));
    }

    /// Types over what a field holds.
    pub fn fill(&mut self, selector: &str, text: &str) {
        self.evaluate(&format!("(field => (field.focus(), field.select()))({}[0])", visible(selector)));
        self.0.type_text(text);
        self.settle();
    }

    pub fn choose_view(&mut self, view: usize) {
        self.evaluate(&format!(
            "(list => (list.value = {view}, list.dispatchEvent(new Event('change'))))(document.querySelector('select'))"
        ));
    }

    /// Checks that the open page has logged nothing, asked for nothing but itself, and fits the window.
    pub fn assert_well_behaved(&mut self) {
        self.settle();
        assert_eq!(self.0.complaints(), [""; 0]);
        assert_ne!(self.texts("#links button"), [""; 0]);
        assert_eq!(self.evaluate("(page => page.scrollWidth - page.clientWidth)(document.documentElement)"), 0);
    }
}

fn visible(selector: &str) -> String {
    format!("[...document.querySelectorAll({})].filter(found => found.checkVisibility())", json!(selector))
}
