/* MPICH's part of mqd/layout_items.h. A range of facts is known as a whole or not used. */
#pragma once

#define MPICH_POOL_FACTS(FACT, POOL, type) \
    FACT(POOL##_DIRECT, "&" type "_direct") \
    FACT(POOL##_INDIRECT, "&" type "_mem+MPIR_Object_alloc_t:indirect") \
    FACT(POOL##_SIZE, "#" type)

#define CH4_GLOBAL(member) \
    "&MPIDI_global+MPIDI_CH4_Global_t:per_vci+MPIDI_per_vci_t:" member \
    "|&MPIDI_global+MPIDI_CH4_Global_t:" member

#define MPICH_FACTS(FACT) \
    MPICH_POOL_FACTS(FACT, MPICH_COMMS, "MPIR_Comm") \
    FACT(MPICH_BUILTIN_COMMS, "&MPIR_Comm_builtin") \
    FACT(MPICH_OBJECT_HANDLE, "MPIR_Comm:handle") \
    FACT(MPICH_OBJECT_REFERENCES, "MPIR_Comm:ref_count") \
    FACT(MPICH_COMM_SEND_CONTEXT, "MPIR_Comm:context_id") \
    FACT(MPICH_COMM_CONTEXT, "MPIR_Comm:recvcontext_id") \
    FACT(MPICH_COMM_RANK, "MPIR_Comm:rank") \
    FACT(MPICH_COMM_SIZE, "MPIR_Comm:local_size") \
    FACT(MPICH_COMM_REMOTE_SIZE, "MPIR_Comm:remote_size") \
    FACT(MPICH_COMM_KIND, "MPIR_Comm:comm_kind") \
    FACT(MPICH_COMM_NAME, "MPIR_Comm:name") \
\
    FACT(MPICH_COMM_GROUP, "MPIR_Comm:local_group") \
    FACT(MPICH_COMM_REMOTE_GROUP, "MPIR_Comm:remote_group") \
    FACT(MPICH_GROUP_HAS_TABLE, "MPIR_Group:pmap.use_map") \
    FACT(MPICH_GROUP_TABLE, "MPIR_Group:pmap.u.map") \
    FACT(MPICH_GROUP_FIRST, "MPIR_Group:pmap.u.stride.offset") \
    FACT(MPICH_GROUP_STRIDE, "MPIR_Group:pmap.u.stride.stride") \
\
    FACT(CH4_COMM_PEER_MAP, "MPIR_Comm:dev.ch4.map") \
    FACT(CH4_COMM_LOCAL_MAP, "MPIR_Comm:dev.ch4.local_map") \
    FACT(CH4_MAP_MODE, "MPIDI_rank_map_t:mode") \
    FACT(CH4_MAP_WORLD, "MPIDI_rank_map_t:avtid") \
    FACT(CH4_MAP_FIRST, "MPIDI_rank_map_t:reg.stride.offset") \
    FACT(CH4_MAP_STRIDE, "MPIDI_rank_map_t:reg.stride.stride") \
    FACT(CH4_MAP_BLOCK, "MPIDI_rank_map_t:reg.stride.blocksize") \
    FACT(CH4_MAP_TABLE, "MPIDI_rank_map_t:irreg.lut.lpid") \
\
    FACT(CH3_COMM_PEER_CONNECTIONS, "MPIR_Comm:dev.vcrt") \
    FACT(CH3_COMM_LOCAL_CONNECTIONS, "MPIR_Comm:dev.local_vcrt") \
    FACT(CH3_CONNECTIONS_TABLE, "MPIDI_VCRT_t:vcr_table") \
    FACT(CH3_CONNECTION_RANK, "MPIDI_VC_t:lpid") \
\
    MPICH_POOL_FACTS(FACT, MPICH_DATATYPES, "MPIR_Datatype") \
    FACT(MPICH_DATATYPE_BYTES, "MPIR_Datatype:size") \
\
    MPICH_POOL_FACTS(FACT, MPICH_REQUESTS, "MPIR_Request") \
    FACT(MPICH_REQUEST_NEXT, "MPIR_Request:next") \
    FACT(MPICH_REQUEST_COUNT_LOW, "MPIR_Request:status.count_lo") \
    FACT(MPICH_REQUEST_COUNT_HIGH, "MPIR_Request:status.count_hi_and_cancelled") \
\
    FACT(CH3_POSTED, "&recvq_posted_head") \
    FACT(CH3_UNEXPECTED, "&recvq_unexpected_head") \
    FACT(CH3_CONTEXT, "MPIR_Request:dev.match.parts.context_id") \
    FACT(CH3_PEER, "MPIR_Request:dev.match.parts.rank") \
    FACT(CH3_TAG, "MPIR_Request:dev.match.parts.tag") \
    FACT(CH3_BUFFER, "MPIR_Request:dev.user_buf") \
    FACT(CH3_COUNT, "MPIR_Request:dev.user_count") \
    FACT(CH3_DATATYPE, "MPIR_Request:dev.datatype") \
    FACT(CH3_PAYLOAD, "MPIR_Request:dev.tmpbuf") \
    FACT(CH3_STATE, "MPIR_Request:dev.state") \
    FACT(CH3_EVENTS_LEFT, "MPIR_Request:dev.recv_pending_count") \
    FACT(CH3_PARTNER, "MPIR_Request:dev.partner_request") \
    FACT(CH3_KIND, "MPIR_Request:kind") \
    FACT(CH3_COMM, "MPIR_Request:comm") \
    FACT(CH3_COMPLETION, "MPIR_Request:cc_ptr") \
\
    FACT(CH4_IS_LOCAL, "MPIR_Request:dev.is_local") /* known if ch4 has shared memory; never read */ \
\
    FACT(CH4_POSTED, CH4_GLOBAL("posted_list")) \
    FACT(CH4_UNEXPECTED, CH4_GLOBAL("unexp_list")) \
    FACT(CH4_CONTEXT, "MPIR_Request:dev.ch4.am.u.recv.context_id") \
    FACT(CH4_PEER, "MPIR_Request:dev.ch4.am.u.recv.source|MPIR_Request:status.MPI_SOURCE") \
    FACT(CH4_TAG, "MPIR_Request:dev.ch4.am.u.recv.tag|MPIR_Request:status.MPI_TAG") \
    FACT(CH4_BUFFER, "MPIR_Request:dev.ch4.am.buffer") \
    FACT(CH4_COUNT, "MPIR_Request:dev.ch4.am.count") \
    FACT(CH4_DATATYPE, "MPIR_Request:dev.ch4.am.datatype") \
    FACT(CH4_EXTENSION, "MPIR_Request:dev.ch4.am.req") \
    FACT(CH4_EXTENSION_STATE, "MPIDIG_req_ext_t:status") \
\
    FACT(CH4_SELF_RECEIVES, "&self_recv_queue") \
    FACT(CH4_SELF_SENDS, "&self_send_queue") \
    FACT(CH4_SELF_CONTEXT, "MPIR_Request:dev.ch4.self.context_id") \
    FACT(CH4_SELF_TAG, "MPIR_Request:dev.ch4.self.tag") \
    FACT(CH4_SELF_BUFFER, "MPIR_Request:dev.ch4.self.buf") \
    FACT(CH4_SELF_COUNT, "MPIR_Request:dev.ch4.self.count") \
    FACT(CH4_SELF_DATATYPE, "MPIR_Request:dev.ch4.self.datatype") \
    FACT(CH4_KIND, "MPIR_Request:kind") \
\
    FACT(CH4_UCX_WORKER, "&MPIDI_UCX_global+MPIDI_UCX_global_t:ctx+MPIDI_UCX_context_t:worker") \
\
    FACT(CH4_ADDRESSES, "&MPIDI_global+MPIDI_CH4_Global_t:avt_mgr.av_table0") \
    FACT(CH4_FIRST_ENDPOINT, "MPIDI_av_table_t:table+MPIDI_av_entry_t:netmod.ucx.dest") \
    FACT(CH4_ADDRESS_SIZE, "#MPIDI_av_entry_t")
