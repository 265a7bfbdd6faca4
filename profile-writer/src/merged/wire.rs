//! The bytes of the messages between ranks.

use std::io;

#[derive(Default)]
pub(super) struct Packer(pub(super) Vec<u8>);

impl Packer {
    pub(super) fn number(&mut self, number: u64) {
        self.0.extend_from_slice(&number.to_le_bytes());
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    pub(super) fn list<T>(&mut self, items: &[T], mut pack: impl FnMut(&mut Self, &T)) {
        self.number(items.len() as u64);
        for item in items {
            pack(self, item);
        }
    }
}

pub(super) struct Unpacker<'a>(pub(super) &'a [u8]);

pub(super) fn garbled() -> io::Error {
    io::Error::other("a rank sent a message that this release does not understand")
}

impl<'a> Unpacker<'a> {
    pub(super) fn number(&mut self) -> io::Result<u64> {
        let number;
        (number, self.0) = self.0.split_first_chunk().ok_or_else(garbled)?;
        Ok(u64::from_le_bytes(*number))
    }

    pub(super) fn bytes(&mut self) -> io::Result<&'a [u8]> {
        let length = self.number()? as usize;
        self.0.split_off(..length).ok_or_else(garbled)
    }

    pub(super) fn text(&mut self) -> io::Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| garbled())
    }

    pub(super) fn list<T>(&mut self, mut unpack: impl FnMut(&mut Self) -> io::Result<T>) -> io::Result<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..self.number()? {
            items.push(unpack(self)?);
        }
        Ok(items)
    }
}
