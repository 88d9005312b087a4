//! Tests of a job's cache key and of its serialized form. They run no job, and so need no toolchain.

use super::*;
use crate::bitcode::bind::{SliceLinkage, VariableLayout};
use crate::model::sycl::OutputFormat;
use crate::model::sycl::post_link::PostLink;
use clap::Parser;
use std::collections::HashMap;

/// A change to one field, with its name.
type Edit<T> = (&'static str, fn(&mut T));

fn hash(text: &str) -> Hash {
    blake3::hash(text.as_bytes())
}

fn settings() -> Settings {
    Settings {
        machine: MachineSpec::default(),
        pipeline: "lto<O2>".into(),
        remarks: RemarkFilters::default(),
        llvm_options: Vec::new(),
        plugins: Vec::new(),
        stop_at_bitcode: false,
        assembler: Some(AssemblerSettings {
            identity: Default::default(),
            arch: "sm_80".into(),
            level: None,
            line_info: false,
            extra_args: Vec::new(),
        }),
    }
}

fn slice_task() -> SliceTask {
    SliceTask {
        parts: vec![hash("a"), hash("b")],
        bindings: Bindings::default(),
        kernels: vec!["kernel".into()],
        runtime_entry: Some(RuntimeEntry { name: "parallel".into(), part: 0 }),
        is_whole_program: false,
        cutting: Some(Cutting { tag: "tag".into(), piece_size: None }),
        register_limit: None,
    }
}

fn piece_task() -> PieceTask {
    PieceTask {
        inputs: vec![hash("a")],
        interface: Some(PieceInterface::default()),
        tag: "tag".into(),
        register_limit: None,
    }
}

fn shard_task() -> ShardTask {
    ShardTask {
        inputs: vec![hash("a"), hash("b")],
        part_count: 1,
        declaration_count: 1,
        bindings: Bindings::default(),
        roles: BTreeMap::new(),
        goal: ShardGoal::Optimize(Calls::default()),
    }
}

fn skeletons_task() -> SkeletonsTask {
    let cutting = Cutting { tag: "tag".into(), piece_size: None };
    SkeletonsTask { inputs: vec![hash("a")], shards: vec![0], exports: BTreeSet::new(), kernels: Vec::new(), cutting }
}

fn sycl_task() -> SyclImageTask {
    let post_link = PostLink::parse_from(["--properties"]);
    SyclImageTask {
        parts: vec![hash("a"), hash("b")],
        bindings: Bindings::default(),
        entry_points: vec!["kernel".into()],
        settings: model::sycl::Settings {
            runtime: model::sycl::Runtime::Dpcpp,
            post_link,
            format: OutputFormat::Spirv,
        },
    }
}

fn job(task: Task) -> Job {
    Job { build: cache::build_hash(), settings: settings(), task }
}

fn slice_job(task: SliceTask) -> Job {
    job(Task::Slice(Box::new(task)))
}

fn piece_job(task: PieceTask) -> Job {
    job(Task::Piece(task))
}

fn sycl_job(task: SyclImageTask) -> Job {
    job(Task::SyclImage(Box::new(task)))
}

fn shard_job(task: ShardTask) -> Job {
    job(Task::Shard(Box::new(task)))
}

fn one_job_of_each_kind() -> [Job; 5] {
    let skeletons_job = job(Task::Skeletons(Box::new(skeletons_task())));
    [slice_job(slice_task()), shard_job(shard_task()), skeletons_job, piece_job(piece_task()), sycl_job(sycl_task())]
}

/// Applies each of `edits` to a fresh `original`, and checks that the jobs made from them all have different keys.
/// Also checks that each job keeps its key when it is written and read.
#[track_caller]
fn assert_each_edit_changes_the_key<T>(original: fn() -> T, into_job: fn(T) -> Job, edits: &[Edit<T>]) {
    let mut edits_by_key = HashMap::from([(into_job(original()).key(), "no edit")]);
    for &(name, edit) in edits {
        let mut value = original();
        edit(&mut value);
        let job = into_job(value);

        assert_eq!(edits_by_key.insert(job.key(), name), None, "`{name}` gives no new key");
        assert_eq!(Job::from_bytes(&job.to_bytes()).unwrap().key(), job.key(), "`{name}` is lost");
    }
}

#[test]
fn each_setting_changes_the_key() {
    fn assembler(settings: &mut Settings) -> &mut AssemblerSettings {
        settings.assembler.as_mut().unwrap()
    }

    let edits: &[Edit<Settings>] = &[
        ("triple", |settings| settings.machine.triple = "x".into()),
        ("processor", |settings| settings.machine.processor = "x".into()),
        ("features", |settings| settings.machine.features = "x".into()),
        ("optimization level", |settings| settings.machine.opt_level = 3),
        ("pipeline", |settings| settings.pipeline.clear()),
        ("passed remarks", |settings| settings.remarks.passed = "x".into()),
        ("missed remarks", |settings| settings.remarks.missed = "x".into()),
        ("analysis remarks", |settings| settings.remarks.analysis = "x".into()),
        ("one LLVM option", |settings| settings.llvm_options = vec!["-a-b".into()]),
        ("two LLVM options", |settings| settings.llvm_options = vec!["-a".into(), "-b".into()]),
        ("order of LLVM options", |settings| settings.llvm_options = vec!["-b".into(), "-a".into()]),
        ("plugin", |settings| settings.plugins.push("x".into())),
        ("stop at bitcode", |settings| settings.stop_at_bitcode = true),
        ("no assembler", |settings| settings.assembler = None),
        ("assembler's version", |settings| assembler(settings).identity.version = "x".into()),
        ("assembler's file", |settings| assembler(settings).identity.bytes = Some(hash("x"))),
        ("assembler's processor", |settings| assembler(settings).arch = "sm_90".into()),
        ("assembler's level", |settings| assembler(settings).level = Some(0)),
        ("assembler's line tables", |settings| assembler(settings).line_info = true),
        ("assembler's arguments", |settings| assembler(settings).extra_args.push("x".into())),
    ];
    assert_each_edit_changes_the_key(settings, |settings| Job { settings, ..slice_job(slice_task()) }, edits);
}

#[test]
fn each_field_of_a_slice_changes_the_key() {
    let edits: &[Edit<SliceTask>] = &[
        ("first part", |task| task.parts[0] = hash("x")),
        ("last part", |task| task.parts[1] = hash("x")),
        ("order of parts", |task| task.parts.reverse()),
        ("one more part", |task| task.parts.push(hash("x"))),
        ("kernels", |task| task.kernels.clear()),
        ("no runtime entry", |task| task.runtime_entry = None),
        ("runtime entry's name", |task| task.runtime_entry.as_mut().unwrap().name.clear()),
        ("runtime entry's part", |task| task.runtime_entry.as_mut().unwrap().part = 1),
        ("whole program", |task| task.is_whole_program = true),
        ("no cut", |task| task.cutting = None),
        ("tag", |task| task.cutting.as_mut().unwrap().tag.clear()),
        ("piece size", |task| task.cutting.as_mut().unwrap().piece_size = Some(1)),
        ("register limit", |task| task.register_limit = Some(32)),
    ];
    assert_each_edit_changes_the_key(slice_task, slice_job, edits);
}

#[test]
fn each_binding_changes_the_key() {
    const LAYOUT: VariableLayout = VariableLayout { address_space: 1, size: 4, alignment: 4 };
    let edits: &[Edit<Bindings>] = &[
        ("shared", |bindings| bindings.linkages = [("x".into(), SliceLinkage::Share)].into()),
        ("null", |bindings| bindings.linkages = [("x".into(), SliceLinkage::Null)].into()),
        ("layout", |bindings| bindings.layouts = [("x".into(), LAYOUT)].into()),
        ("new name", |bindings| bindings.renames = [("x".into(), "y".into())].into()),
        ("alignment", |bindings| bindings.alignments = [("x".into(), 8)].into()),
        ("externally initialized", |bindings| bindings.externally_initialized = ["x".into()].into()),
        ("code object version", |bindings| bindings.code_object_version = Some(500)),
    ];
    assert_each_edit_changes_the_key(
        Bindings::default,
        |bindings| slice_job(SliceTask { bindings, ..slice_task() }),
        edits,
    );
}

#[test]
fn each_field_of_a_shard_changes_the_key() {
    let edits: &[Edit<ShardTask>] = &[
        ("input", |task| task.inputs[1] = hash("x")),
        ("parts", |task| task.part_count = 2),
        ("declarations", |task| task.declaration_count = 0),
        ("bindings", |task| task.bindings.linkages = [("x".into(), SliceLinkage::ImportFromShard)].into()),
        ("roles", |task| task.roles = [("x".into(), Role::Wrapper)].into()),
        ("goal", |task| task.goal = ShardGoal::Declare),
        ("calls", |task| task.goal = ShardGoal::Optimize(Calls([("x".into(), Vec::new())].into()))),
    ];
    assert_each_edit_changes_the_key(shard_task, shard_job, edits);
}

#[test]
fn each_field_of_a_piece_changes_the_key() {
    let edits: &[Edit<PieceTask>] = &[
        ("bitcode", |task| task.inputs.push(hash("x"))),
        ("callees' usage", |task| {
            task.interface.as_mut().unwrap().imports =
                serde_json::from_str(r#"{"register_masks": {"callee": "ff"}}"#).unwrap();
        }),
        ("called functions", |task| task.interface.as_mut().unwrap().entries = ["x".into()].into()),
        ("whole slice", |task| task.interface = None),
        ("tag", |task| task.tag.clear()),
        ("register limit", |task| task.register_limit = Some(32)),
    ];
    assert_each_edit_changes_the_key(piece_task, piece_job, edits);
}

#[test]
fn each_field_of_a_sycl_image_changes_the_key() {
    let edits: &[Edit<SyclImageTask>] = &[
        ("part", |task| task.parts[1] = hash("x")),
        ("bindings", |task| task.bindings.linkages = [("x".into(), SliceLinkage::Null)].into()),
        ("entry points", |task| task.entry_points.clear()),
        ("post-link option", |task| task.settings.post_link.properties = false),
        ("format", |task| task.settings.format = OutputFormat::Text),
    ];
    assert_each_edit_changes_the_key(sycl_task, sycl_job, edits);
}

#[test]
fn a_job_survives_being_written_and_read() {
    for job in one_job_of_each_kind() {
        let read = Job::from_bytes(&job.to_bytes()).unwrap();
        assert_eq!(read.to_bytes(), job.to_bytes());
        assert_eq!(read.blobs(), job.blobs());
    }
}

#[test]
fn a_job_that_is_cut_short_is_refused() {
    for job in one_job_of_each_kind() {
        let bytes = job.to_bytes();
        for length in 0..bytes.len() {
            assert!(matches!(Job::from_bytes(&bytes[..length]), Err(UnreadableJob::Damaged(_))), "{length} bytes");
        }
    }
}

#[test]
fn a_job_for_another_build_has_another_key_and_is_refused() {
    let other = Job { build: hash("another build"), ..piece_job(piece_task()) };
    assert_ne!(other.key(), piece_job(piece_task()).key());
    assert!(matches!(Job::from_bytes(&other.to_bytes()), Err(UnreadableJob::OtherBuild)));
}

#[test]
fn replacing_the_inputs_changes_the_key() {
    for job in one_job_of_each_kind() {
        let key = job.key();
        let inputs = vec![hash("x"); job.blobs().len()];

        let job = job.with_blobs(inputs.clone());
        assert_eq!(job.blobs(), inputs);
        assert_ne!(job.key(), key);
    }
}
