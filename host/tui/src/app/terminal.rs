//! Sets the terminal up for the TUI, and restores it afterwards.

use std::io::{self, BufWriter, Stdout, Write};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, EnableBracketedPaste, Event, KeyboardEnhancementFlags, PopKeyboardEnhancementFlags,
    PushKeyboardEnhancementFlags,
};
use crossterm::style::Print;
use crossterm::terminal::{
    BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use parking_lot::Mutex;
use ratatui::backend::CrosstermBackend;

use super::keyboard::Keyboard;
use crate::View;

/// Buttons and the wheel only. Crossterm's own command also reports each movement, which would wake us.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

type Canvas = ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>;

pub(super) struct Terminal {
    /// Dropping it would print, and so panic, on a terminal that has hung up.
    canvas: ManuallyDrop<Canvas>,
    input: Option<Keyboard>,
    state: Arc<State>,
}

/// What the panic hook shares.
#[derive(Default)]
struct State {
    is_taken: AtomicBool,
    /// The message of another thread's panic, kept off the screen.
    panic: Mutex<Option<String>>,
}

impl State {
    fn give_back(&self) {
        if self.is_taken.swap(false, Ordering::SeqCst) {
            // The terminal may have gone.
            let _ = execute!(
                io::stdout(),
                EndSynchronizedUpdate,
                PopKeyboardEnhancementFlags,
                Print(MOUSE_OFF),
                DisableBracketedPaste,
                LeaveAlternateScreen,
                cursor::Show
            );
            let _ = crossterm::terminal::disable_raw_mode();
        }
    }
}

impl Terminal {
    pub(super) fn open() -> io::Result<Self> {
        let state = Arc::<State>::default();
        let (shared, report, owner) = (state.clone(), std::panic::take_hook(), std::thread::current().id());
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() != owner && shared.is_taken.load(Ordering::SeqCst) {
                *shared.panic.lock() = Some(panic.to_string());
            } else {
                shared.give_back();
                report(panic);
            }
        }));
        let canvas = Canvas::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?;
        let mut terminal = Self { canvas: ManuallyDrop::new(canvas), input: None, state };
        terminal.take_over()?;
        Ok(terminal)
    }

    fn take_over(&mut self) -> io::Result<()> {
        crossterm::terminal::enable_raw_mode()?;
        self.state.is_taken.store(true, Ordering::SeqCst);
        // In terminals that support it, this distinguishes Shift+Enter from Enter.
        let keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, Print(MOUSE_ON), keys)?;
        self.input = Some(Keyboard::start()?);
        self.repaint()
    }

    /// Makes the next frame draw every cell.
    pub(super) fn repaint(&mut self) -> io::Result<()> {
        self.canvas.swap_buffers();
        execute!(io::stdout(), Clear(ClearType::All))
    }

    /// Lets another program have the terminal for a while.
    pub(super) fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        if let Some(keyboard) = self.input.take() {
            keyboard.stop();
        }
        self.state.give_back();
        let result = borrower();
        self.take_over().map(|()| result)
    }

    pub(super) async fn next_input(&mut self) -> Option<Event> {
        self.input.as_mut()?.next().await
    }

    pub(super) fn draw(&mut self, view: &mut View) -> io::Result<()> {
        queue!(self.canvas.backend_mut(), BeginSynchronizedUpdate)?;
        self.canvas.draw(|frame| view.draw(frame))?;
        execute!(self.canvas.backend_mut(), EndSynchronizedUpdate)
    }

    pub(super) fn ring(&self) -> io::Result<()> {
        io::stdout().write_all(b"\x07")
    }

    /// Through the terminal, so that it also works over SSH.
    pub(super) fn copy(&self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    pub(super) fn panic(&self) -> Option<String> {
        self.state.panic.lock().take()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.state.give_back();
    }
}
