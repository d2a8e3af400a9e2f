//! Which Stacks to wake when another object changes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use kube::Resource;
use kube::runtime::{reflector::ObjectRef, watcher::Event};

use super::Watched;
use crate::api::{Kind, Reference};

pub struct Index {
    links: Mutex<Links>,
    wake: UnboundedSender<ObjectRef<Watched>>,
}

#[derive(Default)]
struct Links {
    used_by: HashMap<Reference, HashSet<Reference>>,
    uses: HashMap<Reference, BTreeSet<Reference>>,
    woken: HashSet<Reference>,
    suspects: HashSet<Reference>,
}

impl Index {
    pub fn new() -> (Self, UnboundedReceiver<ObjectRef<Watched>>) {
        let (wake, woken) = unbounded();
        (Self { links: Mutex::default(), wake }, woken)
    }

    /// Says what a Stack uses, before it reads them. Returns whether that is news.
    pub fn link(&self, stack: &Reference, uses: BTreeSet<Reference>) -> bool {
        let links = &mut *self.lock();
        let old = links.uses.remove(stack).unwrap_or_default();
        for gone in old.difference(&uses) {
            if links.used_by.get_mut(gone).is_some_and(|users| users.remove(stack) && users.is_empty()) {
                links.used_by.remove(gone);
            }
        }
        for new in uses.difference(&old) {
            links.used_by.entry(new.clone()).or_default().insert(stack.clone());
        }
        let is_news = old != uses;
        if !uses.is_empty() {
            links.uses.insert(stack.clone(), uses);
        }
        is_news
    }

    pub fn forget(&self, stack: &Reference) {
        self.link(stack, BTreeSet::new());
        self.take_woken(stack);
        self.take_suspect(stack);
    }

    /// Whether something that the Stack uses has changed since it last asked.
    pub fn take_woken(&self, stack: &Reference) -> bool {
        self.lock().woken.remove(stack)
    }

    /// Wakes Stacks whose stacks seem to have been changed in AWS.
    pub fn suspect(&self, stacks: impl Iterator<Item = Reference>) {
        let stacks: Vec<_> = stacks.collect();
        self.lock().suspects.extend(stacks.iter().cloned());
        self.wake(stacks);
    }

    /// If the Stack cannot look into it now, the next sweep says so again.
    pub fn take_suspect(&self, stack: &Reference) -> bool {
        self.lock().suspects.remove(stack)
    }

    /// Takes an event from the watch on `kind`.
    pub fn notice<K: Resource>(&self, kind: Kind, event: &Event<K>) {
        let links = self.lock();
        let users: Vec<Reference> = match event {
            Event::Apply(object) | Event::Delete(object) => {
                links.used_by.get(&reference(kind, object)).into_iter().flatten().cloned().collect()
            }
            // Anything may have happened while the watch was down.
            Event::InitDone => links
                .used_by
                .iter()
                .filter(|(used, _)| used.kind == kind)
                .flat_map(|(_, users)| users)
                .cloned()
                .collect(),
            Event::Init | Event::InitApply(_) => Vec::new(),
        };
        drop(links);
        self.wake(users);
    }

    pub fn wake(&self, stacks: impl IntoIterator<Item = Reference>) {
        for stack in stacks {
            self.lock().woken.insert(stack.clone());
            self.reconcile(&stack);
        }
    }

    /// Unlike [`Self::wake`], it leaves the Stack what it has fetched, and any rest that it is in.
    pub fn reconcile(&self, stack: &Reference) {
        // It fails only once the controller has stopped.
        self.wake.unbounded_send(ObjectRef::new(&stack.name).within(&stack.namespace)).unwrap_or_default();
    }

    fn lock(&self) -> MutexGuard<'_, Links> {
        self.links.lock().expect("nothing panics while it holds the lock")
    }
}

pub fn reference(kind: Kind, object: &impl Resource) -> Reference {
    let metadata = object.meta();
    Reference {
        kind,
        namespace: metadata.namespace.clone().unwrap_or_default(),
        name: metadata.name.clone().unwrap_or_default(),
    }
}
