//! Headless Chromium, driven through the DevTools protocol.

use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

pub struct Browser {
    process: Running,
    messages: Receiver<Value>,
    last_id: u64,
    /// The page that commands go to, once there is one.
    target: Option<Value>,
    _profile: TempDir,
}

impl Browser {
    /// Loads the live page in a window this many pixels wide.
    pub fn open(server: SocketAddr, width: u32) -> Self {
        Self::open_url(&format!("http://{server}/"), width)
    }

    pub fn open_url(url: &str, width: u32) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut process = Running::start(&mut chromium(&profile));
        let (output, (sender, messages)) = (process.0.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output)
                .split(0)
                .map_while(Result::ok)
                .try_for_each(|message| sender.send(serde_json::from_slice(&message).unwrap()))
        });
        let mut browser = Self {
            process,
            messages,
            last_id: 0,
            target: None,
            _profile: profile,
        };
        let page = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": page["targetId"], "flatten": true });
        browser.target = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser.set_width(width);
        browser.call("Page.navigate", json!({ "url": url }));
        browser.wait_for("document.readyState == 'complete' && !!document.querySelector('main')");
        browser
    }

    pub fn set_width(&mut self, width: u32) {
        let screen =
            json!({ "width": width, "height": 600, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    /// The value of a script's last expression.
    #[track_caller]
    pub fn evaluate(&mut self, script: &str) -> Value {
        let script = json!({ "expression": script, "returnByValue": true });
        let mut outcome = self.call("Runtime.evaluate", script);
        assert!(outcome["exceptionDetails"].is_null(), "{outcome}");
        outcome["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_for(&mut self, condition: &str) {
        eventually(condition, || self.evaluate(condition) == true);
    }

    /// Waits until the first element that matches has all of these in its text, and gives that text.
    #[track_caller]
    pub fn wait_for_text(&mut self, selector: &str, parts: &[&str]) -> String {
        let script = format!(
            "document.querySelector({})?.innerText ?? ''",
            json!(selector)
        );
        let start = Instant::now();
        loop {
            let text = self.evaluate(&script).as_str().unwrap().to_owned();
            if parts.iter().all(|part| text.contains(part)) {
                return text;
            }
            if start.elapsed() > PATIENCE {
                let page = self.evaluate("document.body.innerText");
                panic!("no {parts:?} in {selector} of:\n{}", page.as_str().unwrap());
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(target) = &self.target {
            command["sessionId"] = target.clone();
        }
        let input = self.process.0.stdin.as_mut().unwrap();
        input.write_all(format!("{command}\0").as_bytes()).unwrap();
        loop {
            // Several browsers may be starting at once on a small machine.
            let mut message = self.messages.recv_timeout(4 * PATIENCE).expect(method);
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }
}

impl Drop for Browser {
    /// Chromium ends, with all its processes, when its pipe closes; `wait` closes it.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let _ = self.process.0.wait();
        }
    }
}

fn chromium(profile: &TempDir) -> Command {
    // The protocol's pipes are descriptors 3 and 4, which `Command` cannot set.
    let mut command = Command::new("sh");
    command.args([
        "-c",
        r#"exec chromium "$@" 3<&0 4>&1 >&2"#,
        "sh",
        "--remote-debugging-pipe",
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]);
    // Chromium's sandbox will not start as root.
    #[cfg(target_os = "linux")]
    command.args((process_status("Uid") == 0).then_some("--no-sandbox"));
    command
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    command
}
