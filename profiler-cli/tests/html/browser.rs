//! Drives Chromium through the DevTools protocol, over a pipe so that no port is opened.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Only a hung browser takes this long.
const PATIENCE: Duration = Duration::from_secs(180);
const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
];

pub struct Browser {
    process: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    session: Value,
    last_id: u64,
    /// Everything that the browser has reported since the page was opened.
    events: Vec<Value>,
    _home: TempDir,
}

impl Browser {
    /// `None`, after saying so, if there is no Chromium.
    pub fn launch() -> Option<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let Some(program) = env::split_paths(&path).map(|folder| folder.join("chromium")).find(|file| file.is_file())
        else {
            // The test harness would swallow `eprintln!`.
            crate::skipping::skip("there is no `chromium` on PATH, so the page was not opened");
            return None;
        };
        let home = TempDir::new().unwrap();
        let is_root = fs::metadata(home.path()).unwrap().uid() == 0;
        // Chromium reads commands from descriptor 3 and answers on 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#])
            .arg(program)
            .args(FLAGS)
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", home.path().display()))
            .arg("about:blank")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap()).split(0).map_while(Result::ok);
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            answers.map_while(|answer| serde_json::from_slice(&answer).ok()).try_for_each(|answer| sender.send(answer))
        });
        let commands = process.stdin.take().unwrap();
        let mut browser =
            Self { process, commands, messages, session: Value::Null, last_id: 0, events: Vec::new(), _home: home };

        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = attached["sessionId"].clone();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        Some(browser)
    }

    fn receive(&mut self) -> Value {
        self.messages.recv_timeout(PATIENCE).expect("Chromium ended or hung")
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        self.commands.write_all(format!("{command}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn events(&self, method: &str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |event| event["method"] == method).map(|event| &event["params"])
    }

    pub fn open(&mut self, file: &Path, width: u32) {
        self.resize(width);
        self.events.clear();
        self.call("Page.navigate", json!({"url": format!("file://{}", file.display())}));
        while self.events("Page.loadEventFired").next().is_none() {
            let event = self.receive();
            self.events.push(event);
        }
        self.settle();
        self.assert_well_behaved();
    }

    pub fn resize(&mut self, width: u32) {
        let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.settle();
    }

    /// Waits until scrolling and resizing have been seen by the page.
    fn settle(&mut self) {
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let request = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", request);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// The text of every visible element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.evaluate(&format!("{}.map(found => found.textContent)", visible(selector))))
            .unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    /// Moves the pointer to a place in the first element that matches and shows `text`, given as shares of its size.
    pub fn point(&mut self, selector: &str, text: &str, (across, down): (f64, f64)) -> Value {
        let target = format!("{}.find(found => found.textContent.includes({}))", visible(selector), json!(text));
        self.evaluate(&format!("{target}.scrollIntoView({{block: 'center'}})"));
        self.settle();
        let mut mouse = self.evaluate(&format!(
            "(box => ({{x: box.x + box.width * {across}, y: box.y + box.height * {down}}}))({target}.getBoundingClientRect())"
        ));
        mouse["type"] = json!("mouseMoved");
        self.call("Input.dispatchMouseEvent", mouse.clone());
        mouse
    }

    pub fn click(&mut self, selector: &str, text: &str) {
        let place = self.point(selector, text, (0.5, 0.5));
        for kind in ["mousePressed", "mouseReleased"] {
            let mouse = json!({"type": kind, "x": place["x"], "y": place["y"], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", mouse);
        }
    }

    /// Types over what a field holds.
    pub fn fill(&mut self, selector: &str, text: &str) {
        self.evaluate(&format!("(field => (field.focus(), field.select()))({}[0])", visible(selector)));
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Console messages, exceptions and blocked loads since the page was opened.
    fn complaints(&mut self) -> Vec<String> {
        self.settle();
        let kinds = ["Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded"];
        kinds.iter().flat_map(|kind| self.events(kind)).map(Value::to_string).collect()
    }

    /// Checks that the open page has logged nothing, asked for nothing but itself, and fits the window.
    pub fn assert_well_behaved(&mut self) {
        assert_eq!(self.complaints(), [""; 0]);
        let address = self.evaluate("location.href.split('#')[0]");
        let requests: Vec<_> = self.events("Network.requestWillBeSent").map(|event| &event["request"]["url"]).collect();
        assert_eq!(requests, [&address]);
        assert_eq!(self.evaluate("(page => page.scrollWidth - page.clientWidth)(document.documentElement)"), 0);
    }
}

fn visible(selector: &str) -> String {
    format!("[...document.querySelectorAll({})].filter(found => found.checkVisibility())", json!(selector))
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Closing lets it end its helper processes, which would otherwise go on writing to its folder.
        if thread::panicking() || self.commands.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0").is_err() {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
    }
}
