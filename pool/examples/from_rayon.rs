//! Hashes a tree of files with rayon's iterators, and stops at the first error.
//!
//! Give it a directory, or it takes `docs`.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use littlepool::{OnPool, Pool};
use rayon::prelude::*;

fn list(directory: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        match entry.file_type()? {
            sort if sort.is_dir() => list(&entry.path(), files)?,
            sort if sort.is_file() => files.push(entry.path()),
            _ => {}
        }
    }
    Ok(())
}

fn hash(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher) = (BufReader::new(fs::File::open(path)?), DefaultHasher::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.write(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    Ok(hasher.finish())
}

fn main() -> anyhow::Result<()> {
    let root = env::args_os()
        .nth(1)
        .map_or_else(|| "docs".into(), PathBuf::from);
    let mut files = Vec::new();
    list(&root, &mut files).with_context(|| format!("cannot list {}", root.display()))?;
    files.sort();

    let pool = Pool::new();
    let hashes: Vec<u64> = files
        .par_iter()
        .on(&pool) // The only line that a rayon program adds.
        .map(|path| hash(path).with_context(|| format!("cannot read {}", path.display())))
        .collect::<anyhow::Result<_>>()?;

    for (hash, path) in hashes.iter().zip(&files) {
        println!("{hash:016x}  {}", path.display());
    }
    eprintln!("{}", pool.stats());
    Ok(())
}
