//! A cursor over MessagePack that builds no tree.

use alloc::string::String;

use rmp::{Marker, decode};

/// What the metadata should have held at the cursor. It is small so that results stay in registers.
pub(crate) struct Expected(pub &'static str);

type Result<T> = core::result::Result<T, Expected>;

pub(crate) struct Reader<'a> {
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// The number of pairs in the map that starts here.
    #[inline]
    pub fn map(&mut self) -> Result<u32> {
        if let [marker @ 0x80..=0x8f, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(u32::from(marker & 0xf));
        }
        decode::read_map_len(&mut self.rest).map_err(|_| Expected("a map"))
    }

    /// The number of items in the array that starts here. It is a claim: do not allocate by it.
    pub fn array(&mut self) -> Result<u32> {
        decode::read_array_len(&mut self.rest).map_err(|_| Expected("an array"))
    }

    /// Steps over these very bytes, if they come next.
    #[inline(always)]
    pub fn literal<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        self.rest.strip_prefix(bytes).map(|rest| self.rest = rest).is_some()
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Result<u32> {
        if let [value @ 0..=0x7f, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(u32::from(*value));
        }
        self.wide_u32()
    }

    #[inline(never)]
    fn wide_u32(&mut self) -> Result<u32> {
        decode::read_int(&mut self.rest).map_err(|_| Expected("a 32-bit unsigned integer"))
    }

    /// A boolean, which LLVM writes as an integer for some keys.
    pub fn flag(&mut self) -> Result<bool> {
        match self.marker() {
            Some(Marker::False | Marker::FixPos(0)) => Ok(false),
            Some(Marker::True | Marker::FixPos(1)) => Ok(true),
            _ => Err(Expected("a boolean")),
        }
    }

    /// A string that is only compared, so is not checked to be UTF-8.
    #[inline(always)]
    pub fn word(&mut self) -> Result<&'a [u8]> {
        if let [marker @ 0xa0..=0xbf, rest @ ..] = self.rest
            && let Some((word, rest)) = rest.split_at_checked(usize::from(marker & 0x1f))
        {
            self.rest = rest;
            return Ok(word);
        }
        self.long_word()
    }

    #[inline(never)]
    fn long_word(&mut self) -> Result<&'a [u8]> {
        let length = decode::read_str_len(&mut self.rest).ok();
        length.and_then(|length| self.take(length.into())).ok_or(Expected("a string"))
    }

    pub fn string(&mut self) -> Result<String> {
        str::from_utf8(self.word()?).map(String::from).map_err(|_| Expected("UTF-8"))
    }

    /// Steps over one value. Nesting costs no stack, and every step takes a byte.
    pub fn skip(&mut self) -> Result<()> {
        let mut values = 1_u64;
        while values > 0 {
            let children = self.skip_head().ok_or(Expected("a whole value"))?;
            values = (values - 1).saturating_add(children);
        }
        Ok(())
    }

    /// Steps over a scalar or the head of a collection, and returns how many values it contains.
    fn skip_head(&mut self) -> Option<u64> {
        use Marker::*;
        let payload = match self.marker()? {
            FixArray(items) => return Some(items.into()),
            Array16 => return self.length(2),
            Array32 => return self.length(4),
            FixMap(pairs) => return Some(2 * u64::from(pairs)),
            Map16 => return Some(2 * self.length(2)?),
            Map32 => return Some(2 * self.length(4)?),
            FixPos(_) | FixNeg(_) | Null | False | True => 0,
            U8 | I8 => 1,
            U16 | I16 | FixExt1 => 2,
            FixExt2 => 3,
            U32 | I32 | F32 => 4,
            FixExt4 => 5,
            U64 | I64 | F64 => 8,
            FixExt8 => 9,
            FixExt16 => 17,
            FixStr(length) => length.into(),
            Str8 | Bin8 => self.length(1)?,
            Str16 | Bin16 => self.length(2)?,
            Str32 | Bin32 => self.length(4)?,
            Ext8 => self.length(1)? + 1,
            Ext16 => self.length(2)? + 1,
            Ext32 => self.length(4)? + 1,
            Reserved => return None,
        };
        self.take(payload).map(|_| 0)
    }

    fn marker(&mut self) -> Option<Marker> {
        self.rest.split_off_first().copied().map(Marker::from_u8)
    }

    fn length(&mut self, width: u64) -> Option<u64> {
        Some(self.take(width)?.iter().fold(0, |length, &byte| length << 8 | u64::from(byte)))
    }

    #[inline]
    fn take(&mut self, bytes: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(bytes).ok()?)
    }
}
