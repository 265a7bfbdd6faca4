//! Writes protobuf's wire format. A library would bring a code generator for these few lines.

/// A message under construction. Each method adds one field with the given number.
#[derive(Default)]
pub struct Fields(Vec<u8>);

enum WireType {
    Varint = 0,
    Fixed64 = 1,
    Delimited = 2,
}

impl Fields {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn number(&mut self, field: u32, value: u64) -> &mut Self {
        self.key(field, WireType::Varint).varint(value)
    }

    pub fn fixed64(&mut self, field: u32, value: u64) -> &mut Self {
        self.key(field, WireType::Fixed64).0.extend(value.to_le_bytes());
        self
    }

    pub fn text(&mut self, field: u32, text: &str) -> &mut Self {
        self.key(field, WireType::Delimited).varint(text.len() as u64).0.extend(text.as_bytes());
        self
    }

    pub fn message(&mut self, field: u32, fill: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let start = self.key(field, WireType::Delimited).0.len();
        let length = fill(self).0.len() - start;
        // The length is known last, but stands first.
        let length_bytes = self.varint(length as u64).0.len() - start - length;
        self.0[start..].rotate_right(length_bytes);
        self
    }

    fn key(&mut self, field: u32, wire_type: WireType) -> &mut Self {
        self.varint(u64::from(field) << 3 | wire_type as u64)
    }

    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }
}
