//! Writes kernels in each form that their model has, with the host functions that launch them.
//!
//! A kernel's code depends only on its number and its form, so that offlink's cache serves most links.

use super::program::{DIRECT_FILES, Function, Kernel, LIBRARY_FILES, Program, other_file};
use crate::support::MAJOR;
use crate::support::platform::Platform;
use fastrand::Rng;

/// What the files of CUDA and HIP need, beside `fixtures/runtime/launch.h`.
pub const LAUNCH_HELPERS: &str = r#"
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define DEVICE_PASS
#endif
extern "C" int cudaConfigureCall(dim3, dim3, __SIZE_TYPE__ = 0, void * = nullptr);
inline long *new_cell() {
  long *cell, value = 0;
  RUNTIME(Malloc)(&cell, sizeof value);
  RUNTIME(Memcpy)(cell, &value, sizeof value, HOST_TO_DEVICE);
  return cell;
}
inline long read_cell(long *cell) {
  long value = -1;
  RUNTIME(Memcpy)(&value, cell, sizeof value, DEVICE_TO_HOST);
  return value;
}
"#;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    External,
    Static,
    /// Two files instantiate it, so the linker discards one of its comdats.
    Template,
    /// One file defines it, and another launches it.
    InAnotherFile,
    /// It calls a device function of another file.
    CallsHelper,
    /// It reads a device variable, which the host can read too when the kernel is dropped.
    ReadsVariable,
    InAnonymousNamespace,
    /// Another file has a weak definition of it.
    OverridesWeak,
    /// It takes the address of another kernel.
    Parent,
    /// A device variable that the host registers holds its address.
    InDeviceTable,
}

const COMMON_FORMS: &[Form] = &[
    Form::External,
    Form::External,
    Form::Static,
    Form::Static,
    Form::Template,
    Form::InAnotherFile,
    Form::CallsHelper,
    Form::ReadsVariable,
];
const CUDA_AND_HIP_FORMS: &[Form] = &[Form::InAnonymousNamespace, Form::OverridesWeak];
/// Before 22, clang lets no device function refer to a kernel.
const FORMS_WITH_ADDRESSES: &[Form] =
    if MAJOR >= 22 { &[Form::Parent, Form::Parent, Form::InDeviceTable] } else { &[Form::InDeviceTable] };

pub fn is_openmp(platform: Platform) -> bool {
    !matches!(platform, Platform::Hip | Platform::Cuda)
}

/// The result of the kernel with this number.
pub fn kernel_value(number: usize) -> usize {
    1000 + number
}

pub struct KernelWriter<'a> {
    pub program: &'a mut Program,
    pub random: &'a mut Rng,
    pub platform: Platform,
}

impl KernelWriter<'_> {
    /// Adds a kernel of a random form, and returns a function that launches it.
    pub fn add_kernel(&mut self) -> Function {
        let mut forms = COMMON_FORMS.to_vec();
        if !is_openmp(self.platform) {
            forms.extend(CUDA_AND_HIP_FORMS);
        }
        if self.program.takes_kernel_addresses {
            forms.extend(FORMS_WITH_ADDRESSES);
        }
        let form = self.random.choice(forms).unwrap();
        self.add_kernel_of(form)
    }

    fn add_kernel_of(&mut self, form: Form) -> Function {
        let mut child = None;
        if form == Form::Parent {
            self.add_kernel_of(Form::External);
            child = Some(self.program.kernels.len() - 1);
        }

        // A strong definition in an archive would not be extracted.
        let file = self.random.usize(if form == Form::OverridesWeak { DIRECT_FILES } else { LIBRARY_FILES });
        let number = self.program.kernels.len();
        // OpenMP's region IDs are weak symbols, even in a static function.
        let is_local = !is_openmp(self.platform) && matches!(form, Form::Static | Form::InAnonymousNamespace);
        let handle = match (self.platform, form) {
            (Platform::Hip, Form::External) => Some(format!("kernel_{number}")),
            (Platform::Cuda, Form::External) => Some(format!("__device_stub__kernel_{number}")),
            _ => None,
        };
        self.program.kernels.push(Kernel { file, is_local, handle, child });
        self.define_kernel(form, number, file);

        let second_file = other_file(self.random, file);
        match form {
            Form::Template => {
                self.add_launcher(number, second_file, "<0>");
                self.add_launcher(number, file, "<0>")
            }
            Form::InAnotherFile => {
                self.program.write(second_file, &format!("{};", self.signature(form, number)));
                self.add_launcher(number, second_file, "")
            }
            _ => self.add_launcher(number, file, ""),
        }
    }

    /// For OpenMP this is the host function around the target region, whose name is part of the kernel's.
    fn signature(&self, form: Form, number: usize) -> String {
        let prefix = match form {
            Form::Static => "static ",
            Form::Template => "template <int> ",
            Form::InAnonymousNamespace => "",
            _ => "extern \"C\" ",
        };
        if is_openmp(self.platform) {
            return format!("{prefix}long kernel_{number}()");
        }
        format!("{prefix}__global__ void kernel_{number}(long *cell)")
    }

    fn define_kernel(&mut self, form: Form, number: usize, file: usize) {
        let value = kernel_value(number);
        let mut result = value.to_string();
        match form {
            Form::CallsHelper => {
                let helper_file = self.random.usize(DIRECT_FILES);
                self.write_for_device(file, &format!("long helper_{number}();"));
                self.write_for_device(helper_file, &format!("long helper_{number}() {{ return {value}; }}"));
                result = format!("helper_{number}()");
            }
            Form::ReadsVariable => {
                self.write_for_device(file, &format!("long variable_{number} = {value};"));
                self.add_variable_reader(number, file);
                result = format!("variable_{number}");
            }
            Form::Parent => {
                let child = self.program.kernels[number].child.unwrap();
                self.program.write(file, &format!("{};", self.signature(Form::External, child)));
                result = format!("({{ void (*volatile child)(long *) = kernel_{child}; child ? {value} : 0; }})");
            }
            _ => {}
        }

        let signature = self.signature(form, number);
        let definition = if is_openmp(self.platform) {
            format!(
                "{signature} {{\n  long cell = 0;\n#pragma omp target map(cell)\n  cell += {result};\n  return cell;\n}}"
            )
        } else {
            format!("{signature} {{ *cell += {result}; }}")
        };
        match form {
            // An OpenMP kernel's name says which file has its text, so the two instances must share that.
            Form::Template => self.program.header += &format!("{definition}\n"),
            Form::InAnonymousNamespace => self.program.write(file, &format!("namespace {{ {definition} }}")),
            _ => self.program.write(file, &definition),
        }

        if form == Form::OverridesWeak {
            let weak = format!("KERNEL __attribute__((weak)) kernel_{number}(long *cell) {{ *cell = -1; }}");
            self.program.write(other_file(self.random, file), &weak);
        }
        if form == Form::InDeviceTable {
            self.write_for_device(file, &format!("void (*device_table_{number})(long *) = kernel_{number};"));
            self.program.roots.referenced.insert(number);
        }
    }

    fn write_for_device(&mut self, file: usize, text: &str) {
        if is_openmp(self.platform) {
            self.program.write(file, &format!("#pragma omp declare target\n{text}\n#pragma omp end declare target"));
        } else {
            self.program.write(file, &format!("__device__ {text}"));
        }
    }

    /// Adds a function that copies the variable of the kernel `number` from the device, and launches nothing.
    fn add_variable_reader(&mut self, number: usize, file: usize) {
        let variable = format!("variable_{number}");
        let body = if is_openmp(self.platform) {
            format!("{variable} = 0;\n#pragma omp target update from({variable})\n  return {variable};")
        } else {
            format!("long copy = 0;\n  RUNTIME(MemcpyFromSymbol)(&copy, &{variable}, sizeof copy);\n  return copy;")
        };
        let mut reader = self.program.new_function(self.random, file);
        reader.value = kernel_value(number);
        self.program.define(file, &reader, &format!("FUNCTION {}() {{\n  {body}\n}}", reader.name));
        self.program.functions.push(reader);
    }

    fn add_launcher(&mut self, number: usize, file: usize, template_arguments: &str) -> Function {
        let mut launcher = self.program.new_function(self.random, file);
        launcher.value = kernel_value(number);
        launcher.reach.launched.insert(number);
        launcher.reach.referenced.insert(number);
        launcher.reach.files.insert(self.program.kernels[number].file);

        let text = if is_openmp(self.platform) {
            "FUNCTION $F() { return $K(); }"
        } else {
            let styles = [
                "FUNCTION $F() { return launch($K); }",
                "FUNCTION $F() { long *cell = new_cell(); $K<<<dim3{1, 1, 1}, dim3{1, 1, 1}>>>(cell); return read_cell(cell); }",
                "void (*$F_handles[])(long *) = {$K};\nFUNCTION $F() { return launch($F_handles[zero]); }",
            ];
            self.random.choice(styles).unwrap()
        };
        let text = text.replace("$F", &launcher.name).replace("$K", &format!("kernel_{number}{template_arguments}"));
        self.program.define(file, &launcher, &text);
        self.program.functions.push(launcher.clone());
        launcher
    }
}
