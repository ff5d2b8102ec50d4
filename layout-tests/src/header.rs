//! The check of a user's own types.

use std::{ffi::OsString, panic, path::PathBuf};

use cuda_params::raw::layout::Layout;

use crate::{
    Error, Mismatch, Report,
    c::{Options, Wanted, recent},
    compare::Side,
    explain::{Judge, Partner, Root},
    names::{NO_TYPES, Pairs},
    report::{ABSENT, Reporter, Spot},
    rules::Rules,
    rust::{declared, program, table},
    types::{Id, Type, Types},
};

/// A C, C++ or CUDA header or source file that shares types or kernels with Rust.
///
/// Types are compared by what their bytes mean: the offset, size and class (integer or address, or float) of
/// each scalar, and the size and alignment of the whole. Fields must have the same names, in any case and with
/// any underscores. Enums must have the same values. Pointers are followed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Header {
    path: PathBuf,
    options: Options,
    pairs: Pairs,
    waivers: Vec<String>,
}

impl Header {
    /// The header at `path`; in a test, a relative path starts at the package's folder.
    /// It is C++ if its name says so, or if it compiles only as C++.
    ///
    /// If it needs CUDA's own declarations and no toolkit is installed, the toolkit's headers are fetched.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), options: Options::default(), pairs: Pairs::new(), waivers: Vec::new() }
    }

    /// Reads the header as C++, whatever its name.
    pub fn cplusplus(mut self) -> Self {
        self.options.cplusplus = true;
        self
    }

    /// Lays the header out for another target, through clang. Of the C library, only the headers that
    /// clang ships (`stdint.h`, `stddef.h` and the like) can then be included.
    ///
    /// Rust's types keep the layout that they have in this program. `layout-tests --rust` lays out both sides.
    pub fn target(mut self, triple: impl Into<String>) -> Self {
        self.options.target = Some(triple.into());
        self
    }

    /// Passes an argument to the compiler, such as `-Iinclude`, `-DTILE=16` or nvcc's `-arch=sm_90`.
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.options.arguments.push(argument.into());
        self
    }

    /// Says that a Rust field or type has another name in the header.
    ///
    /// ```
    /// let header = layout_tests::Header::new("kernels/scene.cuh")
    ///     .pair("Ray.length", "tmax")
    ///     .pair("Ray", "optix::RayData");
    /// ```
    pub fn pair(mut self, rust: impl AsRef<str>, header: impl Into<String>) -> Self {
        self.pairs.insert(rust.as_ref().replace("r#", ""), header.into());
        self
    }

    /// Lets the findings about a Rust item pass: `"Params"`, `"Params.flags"`, or one kind of them, as in
    /// `"Params: alignment"`. A check that needs no such waiver fails.
    pub fn waive(mut self, name: impl Into<String>) -> Self {
        self.waivers.push(name.into());
        self
    }

    /// Compares `T`, and the types that it holds or points to, with the header's type `c_name`, which may be
    /// qualified (`ns::Name`).
    ///
    /// ```no_run
    /// #[repr(C)]
    /// struct Tile { x: i32, y: i32 }
    ///
    /// let report = layout_tests::Header::new("examples/blur.h").check_type::<Tile>("Tile")?;
    /// assert!(report.passes(true), "{report}");
    /// # Ok::<(), layout_tests::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the header does not compile, or `c_name` could mean two of its types. Also if this program was built
    /// without full debug information, from which `T`'s layout is read. Cargo's default for tests has it.
    #[track_caller]
    pub fn check_type<T>(&self, c_name: &str) -> Result<Report, Error> {
        let (unit, id) = program::find::<T>()?;
        self.compare(&unit.types, [(id, c_name)])
    }

    /// Compares each struct of [`c_struct!`](cuda_params::c_struct) with the header's struct of the same name,
    /// as [`check_type`](Self::check_type) does. It needs no debug information.
    #[track_caller]
    pub fn check(&self, structs: &[Layout]) -> Result<Report, Error> {
        let (types, ids) = table::read(structs)?;
        let names =
            structs.iter().map(|layout| self.pairs.get(layout.name).map_or(layout.name, String::as_str));
        self.compare(&types, ids.into_iter().zip(names))
    }

    /// Compares the arguments of the `__global__` function `name` with `A`: a tuple of their types, or an `extern "C" fn`
    /// type. A buffer counts as its address, such as `*mut f32` or `CUdeviceptr`. The name may be qualified, and may have the
    /// arguments of a template.
    ///
    /// ```no_run
    /// let kernels = layout_tests::Header::new("kernels/scale.cu");
    /// kernels.assert_kernel::<(*mut f32, f32, i32)>("scale");
    /// kernels.assert_kernel::<extern "C" fn(*mut f64, f64, i32)>("ops::scale<double, 4>");
    /// ```
    ///
    /// # Errors
    /// Those of [`check_type`](Self::check_type), and if `name` could mean two kernels.
    #[track_caller]
    pub fn check_kernel<A>(&self, name: &str) -> Result<Report, Error> {
        let (unit, id) = program::find::<A>()?;
        let source = recent::read(&self.path, &self.options)?;
        let rules = self.rules();
        source.file.check_unambiguous(name)?;
        let has_it = |views: &[_]| {
            views
                .iter()
                .any(|view: &crate::c::Answers| view.symbols.get(name).is_some_and(|found| found.is_kernel))
        };
        let wanted = Wanted { symbols: [name.to_owned()].into(), ..Wanted::default() };
        let asked = (!has_it(&source.answers)).then(|| source.file.ask(&wanted)).transpose()?;
        let views = asked.as_ref().unwrap_or(&source.answers);
        let mut reporter = Reporter::new([&source.file], &rules);
        let caller = declared::caller(panic::Location::caller());
        if has_it(views) {
            let place =
                |wanted| declared::find(&unit.types, wanted).filter(|_| wanted != id).or(caller.clone());
            let root = Root { rust: id, header: Partner::Symbol(name), label: Some(name) };
            Judge { rust: &unit.types, rules: &rules, place: &place }.judge(&[root], views, &mut reporter)?;
            reporter.report.functions = 1;
        } else {
            let fix = "use the name of a `__global__` function, with all the arguments of its template if it has one";
            reporter.add(
                Mismatch::new((name, ""), "the kernel", "declared", ABSENT).with_fix(fix),
                [Spot::new(caller, [""]), Spot::default()],
            );
        }
        Ok(self.finish(reporter, &rules))
    }

    /// [`check_kernel`](Self::check_kernel) for a test.
    ///
    /// # Panics
    /// With every mismatch, or with the reason why the check could not be made.
    #[track_caller]
    pub fn assert_kernel<A>(&self, name: &str) {
        self.assert_passes(self.check_kernel::<A>(name));
    }

    /// [`check`](Self::check) for a test.
    ///
    /// # Panics
    /// With every mismatch, or with the reason why the check could not be made.
    #[track_caller]
    pub fn assert_matches(&self, structs: &[Layout]) {
        self.assert_passes(self.check(structs));
    }

    /// [`check_type`](Self::check_type) for a test.
    ///
    /// # Panics
    /// With every mismatch, or with the reason why the check could not be made.
    #[track_caller]
    pub fn assert_type<T>(&self, c_name: &str) {
        self.assert_passes(self.check_type::<T>(c_name));
    }

    #[track_caller]
    fn assert_passes(&self, outcome: Result<Report, Error>) {
        match outcome {
            Ok(report) => {
                assert!(report.passes(true), "Rust and {} disagree:\n{report}", self.path.display());
                eprint!("{report}");
            }
            Err(error) => panic!("{error}"),
        }
    }

    fn rules(&self) -> Rules {
        let mut rules = Rules::new(self.pairs.clone(), &[], &self.waivers);
        rules.is_test = true;
        rules
    }

    #[track_caller]
    fn compare<'a>(
        &self,
        rust: &Types,
        wanted: impl IntoIterator<Item = (Id, &'a str)>,
    ) -> Result<Report, Error> {
        let source = recent::read(&self.path, &self.options)?;
        let rules = self.rules();
        let caller = declared::caller(panic::Location::caller());
        let place = |id| declared::find(rust, id).or(caller.clone());
        let mut reporter = Reporter::new([&source.file], &rules);
        let mut roots = Vec::new();
        for (id, name) in wanted {
            let header = source.file.find_type(name)?.map(|(name, _)| name);
            let found =
                source.answers.iter().find_map(|view| Some((&view.types, view.types.named(header?)?)));
            let fix = match header.zip(found) {
                Some((_, (types, theirs))) if matches!(types.resolved(theirs), Type::Incomplete { .. }) => {
                    "check against the header that defines it; this one only declares it"
                }
                Some((header, (types, theirs))) => {
                    let side = Side { types: rust, is_rust: true };
                    reporter.report.blocks += 1;
                    if side.is_only_a_name(id, types, theirs) {
                        reporter.note(side.taken_for_a_name(id, header));
                    } else {
                        roots.push(Root { rust: id, header: Partner::Type(header), label: None });
                    }
                    continue;
                }
                None if source.file.own_types().next().is_none() => {
                    &format!("{NO_TYPES}; define the macro that it needs")
                }
                None if name.contains('<') => {
                    "give the template instance a typedef in the header, and use that name"
                }
                None => "use the name of a struct, union, enum or typedef that the header defines",
            };
            let absent = Mismatch::new((name, ""), "the struct", "declared", ABSENT).with_fix(fix);
            reporter.add(absent, [Spot::new(place(id), [""]), Spot::default()]);
        }
        Judge { rust, rules: &rules, place: &place }.judge(&roots, &source.answers, &mut reporter)?;
        Ok(self.finish(reporter, &rules))
    }

    fn finish(&self, mut reporter: Reporter, rules: &Rules) -> Report {
        if let Some(target) = &self.options.target {
            let note = "Rust's types were laid out for this program; `layout-tests --rust` lays them out";
            reporter.note(format!("{note} for {target}"));
        }
        reporter.check_waivers(rules, None);
        reporter.finish()
    }
}
