//! Drives Firefox through Marionette, on a port of the loopback interface that it chooses.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::browser::{Driver, PATIENCE, Pointer, find};

const PREFERENCES: &str = r#"user_pref("marionette.port", 0); user_pref("network.dns.disabled", true);"#;

pub struct Firefox {
    process: Child,
    connection: BufReader<TcpStream>,
    _home: TempDir,
}

impl Firefox {
    pub fn launch() -> Option<Self> {
        let (program, home) = (find("firefox-esr")?, TempDir::new().unwrap());
        fs::write(home.path().join("user.js"), PREFERENCES).unwrap();
        let mut command = Command::new(program);
        command
            .args(["--headless", "--marionette", "--no-remote", "--profile"])
            .arg(home.path())
            .env("HOME", home.path());
        let mut process = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let start = Instant::now();
        let port: u16 = loop {
            if let Some(port) =
                fs::read_to_string(home.path().join("MarionetteActivePort")).ok().and_then(|it| it.parse().ok())
            {
                break port;
            }
            assert!(start.elapsed() < PATIENCE && process.try_wait().unwrap().is_none(), "Firefox did not start");
            thread::sleep(Duration::from_millis(50));
        };
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut browser = Self { process, connection: BufReader::new(stream), _home: home };
        browser.receive();
        browser.call("NewSession", json!({}));
        Some(browser)
    }

    fn send(&mut self, command: &str, parameters: Value) -> std::io::Result<()> {
        let message = json!([0, 1, command, parameters]).to_string();
        self.connection.get_mut().write_all(format!("{}:{message}", message.len()).as_bytes())
    }

    fn receive(&mut self) -> Value {
        let mut length = Vec::new();
        self.connection.read_until(b':', &mut length).unwrap();
        let mut message = vec![0; String::from_utf8(length).unwrap().trim_end_matches(':').parse().unwrap()];
        self.connection.read_exact(&mut message).unwrap();
        serde_json::from_slice(&message).unwrap()
    }

    fn call(&mut self, command: &str, parameters: Value) -> Value {
        self.send(&format!("WebDriver:{command}"), parameters.clone()).unwrap();
        let mut answer = self.receive();
        assert!(answer[2].is_null(), "{command} {parameters}: {answer}");
        answer[3].take()
    }

    fn strike(&mut self, keys: impl Iterator<Item = char>) {
        let actions = keys.flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.call(
            "PerformActions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": Value::from_iter(actions)}]}),
        );
    }
}

impl Driver for Firefox {
    fn load(&mut self, address: &str) {
        for address in ["about:blank", address] {
            self.call("Navigate", json!({"url": address}));
        }
        self.evaluate("void (window.errors = [], addEventListener('error', error => errors.push(error.message)))");
    }

    fn resize(&mut self, width: u32) {
        self.call("SetWindowRect", json!({"width": width, "height": 1000}));
    }

    fn darken(&mut self) -> bool {
        false
    }

    fn evaluate(&mut self, script: &str) -> Value {
        self.call("ExecuteScript", json!({"script": format!("return ({script});"), "args": []}))["value"].take()
    }

    fn point(&mut self, pointer: Pointer, [x, y]: [f64; 2]) {
        let mut actions = vec![json!({"type": "pointerMove", "x": x as i64, "y": y as i64})];
        let presses = ["pointerDown", "pointerUp"].into_iter().filter(|_| pointer != Pointer::Hover);
        actions.extend(presses.map(|kind| json!({"type": kind, "button": 0})));
        let kind = if pointer == Pointer::Touch { "touch" } else { "mouse" };
        let source = json!({"type": "pointer", "id": kind, "parameters": {"pointerType": kind}, "actions": actions});
        self.call("PerformActions", json!({"actions": [source]}));
    }

    fn press(&mut self, key: &str) {
        let codes = [("Enter", '\u{e006}'), ("End", '\u{e010}'), ("ArrowRight", '\u{e014}'), ("ArrowDown", '\u{e015}')];
        self.strike(codes.into_iter().filter(|(name, _)| *name == key).map(|(_, code)| code));
    }

    fn type_text(&mut self, text: &str) {
        self.strike(text.chars());
    }

    fn complaints(&mut self) -> Vec<String> {
        serde_json::from_value(self.evaluate("window.errors")).unwrap()
    }
}

impl Drop for Firefox {
    fn drop(&mut self) {
        if thread::panicking() || self.send("Marionette:Quit", json!({})).is_err() {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
    }
}
