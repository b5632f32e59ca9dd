//! The compiler's own IR: one loop of intrinsic calls, some of which are hoisted out of it.

use std::fmt::Write;

const VECTOR: &str = "<32 x i32>";

#[derive(Clone, PartialEq)]
pub enum Value {
    /// One of the vectors that an iteration loads.
    Loaded(usize),
    Call(usize),
    Integer(i32),
    Bytes(Vec<u8>),
}

#[derive(PartialEq)]
pub struct Call {
    pub intrinsic: String,
    pub result_type: String,
    pub arguments: Vec<(String, Value)>,
    pub hoisted: bool,
}

#[derive(Default)]
pub struct Loop {
    pub loads: usize,
    calls: Vec<Call>,
    pub stores: Vec<Value>,
}

impl Loop {
    /// Equal calls are made once, so shuffles share their constants.
    pub fn call(&mut self, call: Call) -> Value {
        Value::Call(self.calls.iter().position(|earlier| *earlier == call).unwrap_or_else(|| {
            self.calls.push(call);
            self.calls.len() - 1
        }))
    }

    pub fn llvm(&self) -> String {
        let calls = |hoisted| {
            let mut text = String::new();
            for (number, call) in
                self.calls.iter().enumerate().filter(|(_, call)| call.hoisted == hoisted)
            {
                let arguments: Vec<String> = call
                    .arguments
                    .iter()
                    .map(|(kind, value)| format!("{kind} {}", spelled(value)))
                    .collect();
                let _ = writeln!(
                    text,
                    "  %c{number} = call {} @{}({})",
                    call.result_type,
                    call.intrinsic,
                    arguments.join(", ")
                );
            }
            text
        };
        let address = |base: &str, at: usize| {
            format!("  %{base}{at} = getelementptr {VECTOR}, ptr %{base}, i32 {at}\n")
        };
        let load = |at| {
            address("from", at) + &format!("  %l{at} = load {VECTOR}, ptr %from{at}, align 128\n")
        };
        let store = |(at, value)| {
            address("to", at)
                + &format!("  store {VECTOR} {}, ptr %to{at}, align 128\n", spelled(value))
        };
        let loads: String = (0..self.loads).map(load).collect();
        let stores: String = self.stores.iter().enumerate().map(store).collect();
        let (setup, body, next_from, next_to) =
            (calls(true), calls(false), self.loads, self.stores.len());
        let steps = address("from", next_from) + &address("to", next_to);
        format!(
            r#"target triple = "hexagon"

define void @filter(ptr noalias %in, ptr noalias %out, i32 %blocks) #0 {{
entry:
{setup}  %none = icmp sle i32 %blocks, 0
  br i1 %none, label %done, label %loop
loop:
  %left = phi i32 [ %blocks, %entry ], [ %fewer, %loop ]
  %from = phi ptr [ %in, %entry ], [ %from{next_from}, %loop ]
  %to = phi ptr [ %out, %entry ], [ %to{next_to}, %loop ]
{loads}{body}{stores}{steps}  %fewer = sub i32 %left, 1
  %last = icmp eq i32 %fewer, 0
  br i1 %last, label %done, label %loop
done:
  ret void
}}

attributes #0 = {{ nounwind "target-cpu"="hexagonv66" "target-features"="+hvxv66,+hvx-length128b" }}
"#
        )
    }
}

fn spelled(value: &Value) -> String {
    match value {
        Value::Loaded(number) => format!("%l{number}"),
        Value::Call(number) => format!("%c{number}"),
        Value::Integer(value) => value.to_string(),
        Value::Bytes(bytes) => {
            let words: Vec<String> = bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| format!("i32 {}", i32::from_le_bytes(word)))
                .collect();
            format!("<{}>", words.join(", "))
        }
    }
}
